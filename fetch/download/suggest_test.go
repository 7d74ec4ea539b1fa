package download

import (
	"cmp"
	"net/http"
	"testing"
)

func TestNamesAreReadAsABrowserReadsThem(t *testing.T) {
	for _, c := range []struct{ path, disposition, contentType, want string }{
		{disposition: `attachment; filename=annual report (2).pdf`, want: "annual_report_2.pdf"},
		{disposition: `attachment; filename=%E5%B9%B4%E6%8A%A5.pdf`, want: "年报.pdf"},
		{disposition: `attachment;FileName = "年报 100%.pdf" ; size=1`, want: "年报_100.pdf"},
		{disposition: `filename=no type.pdf;`, want: "no_type.pdf"},
		{disposition: `inline; filename="a;b \"c\".pdf"`, want: "a_b_c.pdf"},
		{disposition: `attachment; filename="open.pdf`, want: "open.pdf"},
		{disposition: `attachment; filename=first.pdf; filename=second.pdf`, want: "first.pdf"},
		{disposition: `attachment; note="; filename=no.pdf"; filename=yes.pdf`, want: "yes.pdf"},
		{disposition: `attachment; filename="2024/01 report.pdf. "`, want: "2024_01_report.pdf"},
		{disposition: `attachment; filename=""`, want: "a.pdf"},
		{disposition: `attachment; filename=plain.pdf; filename*=utf-8'zh'%E5%B9%B4%E6%8A%A5.pdf`, want: "年报.pdf"},
		{disposition: `attachment; filename*=GB2312''%C4%EA%B1%A8.pdf`, want: "年报.pdf"},
		{disposition: `attachment; filename*=iso-8859-1''caf%E9.pdf`, want: "café.pdf"},
		{disposition: `attachment; filename*=odd''x.pdf; filename=plain.pdf`, want: "plain.pdf"},
		{disposition: `attachment; filename="=?UTF-8?B?5bm0?= =?utf-8?Q?=E6=8A=A5.pdf?="`, want: "年报.pdf"},
		{disposition: `attachment; filename==?gbk?B?xOqxqC5wZGY=?=`, want: "年报.pdf"},
		{disposition: "attachment; filename=\xc4\xea\xb1\xa8.pdf", contentType: "application/pdf;charset=ISO-8859-1", want: "年报.pdf"},
		{disposition: "attachment; filename=2024\xc4\xea\xb6\xc8\xb1\xa8\xb8\xe6.pdf", want: "2024年度报告.pdf"},
		{disposition: "attachment; filename=%C4%EA%B6%C8%B1%A8%B8%E6.pdf", want: "年度报告.pdf"},
		{disposition: "attachment; filename=\"\x97\x5c\x92\xe8\x95\x5c.pdf\"", want: "予定表.pdf"},
		{disposition: "attachment; filename=\"\x95\x5c\"", contentType: "application/pdf; charset=Shift_JIS", want: "表.pdf"},
		{disposition: "attachment; filename=r\xe9sum\xe9.pdf", want: "résumé.pdf"},
		{path: "/%C4%EA%B6%C8%B1%A8%B8%E6.pdf", want: "年度报告.pdf"},
		{path: "/100%%20%E5%B9%B4.pdf", want: "100_年.pdf"},
		{path: "/report.doc;jsessionid=A1", want: "report.doc"},
		{path: "/export.do", contentType: "application/vnd.ms-excel", want: "export.xls"},
	} {
		header := http.Header{"Content-Disposition": {c.disposition}, "Content-Type": {cmp.Or(c.contentType, "application/pdf")}}
		got := nameOf("http://h.test"+cmp.Or(c.path, "/a"), header)
		if got.stem+got.extension != c.want {
			t.Errorf("%s %q gives %v, want %s", c.path, c.disposition, got, c.want)
		}
	}
}
