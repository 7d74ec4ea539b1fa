package pdf_test

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testpdf"
	"github.com/trawl/trawl/pdf"
)

func markdownOf(t *testing.T, file testpdf.File) string {
	t.Helper()
	document, err := pdf.Read(t.Context(), file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	return document.Markdown
}

// spacedOut draws each letter on its own, with a gap after it.
func spacedOut(y float64, text string) (content string) {
	for i, letter := range text {
		content += testpdf.Latin(72+11*float64(i), y, 12, string(letter))
	}
	return content
}

func TestParagraphs(t *testing.T) {
	latin, chinese, vertical := testpdf.Latin, testpdf.Chinese, testpdf.Vertical
	turned := "0 1 -1 0 800 0 cm "
	for name, c := range map[string]struct {
		pages []string
		want  string
	}{
		"Chinese in a font that is not embedded": {
			[]string{chinese(72, 720, 20, "春茶上市") + chinese(72, 680, 12, "今年的春茶比往年早了十天，茶农们", "已经开始采摘。", "记者在茶园里看到，一排排茶树吐出", "新芽。")},
			"# 春茶上市\n\n今年的春茶比往年早了十天，茶农们已经开始采摘。\n\n记者在茶园里看到，一排排茶树吐出新芽。",
		},
		"vertical Japanese": {
			[]string{vertical(500, 700, 12, "今年の新茶は例年より十日早く、農家", "はすでに収穫を始めているそうであっ", "た。", "値段はまだ決まっていない。")},
			"今年の新茶は例年より十日早く、農家はすでに収穫を始めているそうであった。\n\n値段はまだ決まっていない。",
		},
		"widely justified Chinese, and table cells": {
			[]string{"q 12 Tc " + chinese(72, 700, 12, "文件中描述的") + "Q " + chinese(72, 600, 12, "姓名") + chinese(150, 600, 12, "年龄")},
			"文件中描述的\n\n姓名 年龄",
		},
		"ruby": {
			[]string{chinese(72, 700, 12, "今日") + chinese(72, 712, 6, "きょう") + chinese(96, 700, 12, "は新茶の日です。")},
			"今日は新茶の日です。",
		},
		"hyphens": {
			[]string{latin(72, 700, 12, "The well-known gardens have inter-", "national visitors and a very well-", "known tea.")},
			"The well-known gardens have international visitors and a very well-known tea.",
		},
		"a hyphen in a word that follows Chinese": {
			[]string{chinese(72, 700, 12, "这些参数都会传递给工具tea-", "pot，再由tea-pot读取。")},
			"这些参数都会传递给工具tea-pot，再由tea-pot读取。",
		},
		"spaces that are drawn one by one, and a gap that is no space": {
			[]string{chinese(72, 700, 12, "山田") + latin(96, 700, 6, " ") + chinese(101, 700, 12, "茶用") + latin(125, 700, 6, " ") +
				latin(130, 700, 12, "GUI") + chinese(157, 700, 12, "记录")},
			"山田 茶用 GUI记录",
		},
		"a bracket in the empty half of another": {
			[]string{chinese(66, 700, 12, "新茶。「") + latin(104, 700, 6, "{") + chinese(114, 700, 12, "春」") + latin(138, 700, 6, "}")},
			"新茶。{「春」}",
		},
		"letter spacing": {
			[]string{spacedOut(700, "GREEN TEA REPORT") + latin(72, 600, 12, "a b c d e f g h i j")},
			"GREEN TEA REPORT\n\na b c d e f g h i j",
		},
		"a line that sticks out of justified text": {
			[]string{latin(72, 700, 12, "Visitors come in spring, and", "stay on for a week or two in", "atownwhosenameisfartoolongtobreak", "in two, and they go on for a", "long way home.")},
			"Visitors come in spring, and stay on for a week or two in atownwhosenameisfartoolongtobreak in two, and they go on for a long way home.",
		},
		"a turned page": {
			[]string{turned + latin(72, 500, 12, "Visitors come in the spring, when", "leaves are picked.")},
			"Visitors come in the spring, when leaves are picked.",
		},
		"two columns below a wide line": {
			[]string{latin(72, 720, 12, "This first line runs across both of the columns below it.") +
				latin(72, 690, 12, "Visitors come in spring, and", "They stay on for a week in") + latin(300, 690, 12, "the town, where all is calm", "and green.")},
			"This first line runs across both of the columns below it.\n\nVisitors come in spring, and They stay on for a week in the town, where all is calm and green.",
		},
		"running headers and page numbers": {
			[]string{
				latin(72, 770, 9, "Tea Report") + latin(72, 700, 12, "Visitors come in the spring, and", "they stay on for a week or two in") + latin(300, 30, 9, "1"),
				latin(72, 770, 9, "Tea Report") + latin(72, 700, 12, "the town.") + latin(300, 30, 9, "2"),
			},
			"Visitors come in the spring, and they stay on for a week or two in the town.",
		},
		"short pages that are alike": {
			[]string{latin(72, 750, 12, "Page 1."), latin(72, 750, 12, "Page 2."), latin(72, 750, 12, "Page 3.")},
			"Page 1.\n\nPage 2.\n\nPage 3.",
		},
		"markup stays text": {[]string{latin(72, 700, 12, "# <b>*a*</b>")}, `\# \<b>\*a\*\</b>`},
	} {
		if got := markdownOf(t, testpdf.File{Pages: c.pages}); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestMetadata(t *testing.T) {
	page := testpdf.Chinese(72, 720, 20, "春茶上市") + testpdf.Chinese(72, 680, 12, "今年的春茶比往年早了十天。")
	for info, want := range map[string][4]string{
		`/Title <FEFF8336> /Author (Ann Lee) /CreationDate (D:20260304100000+08'00')`:              {"茶", "Ann Lee", "2026-03-04T10:00:00+08:00", "zh"},
		`/Title (Microsoft Word - a.doc) /Author (Administrator) /CreationDate (D:19700101000000)`: {"春茶上市", "", "", "zh"},
		`/CreationDate (D:20260304100000Z00'00')`:                                                  {"春茶上市", "", "2026-03-04T10:00:00Z", "zh"},
	} {
		d, err := pdf.Read(t.Context(), testpdf.File{Pages: []string{page}, Info: info}.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		if got := [4]string{d.Headline, d.Author, d.Published, d.Language}; got != want {
			t.Errorf("%s: got %q, want %q", info, got, want)
		}
	}
}

func TestFilesWithoutUsableTextGetAReason(t *testing.T) {
	text := testpdf.File{Pages: []string{testpdf.Latin(72, 700, 12, "Visitors come in the spring.")}}
	whole := text.Bytes()
	locked := text
	locked.Trailer = fmt.Sprintf("/ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%064d> /U <%064d> >>", 1, 2)

	var compressed bytes.Buffer
	writer := zlib.NewWriter(&compressed)
	fmt.Fprint(writer, strings.Repeat(text.Pages[0], 9))
	_ = writer.Close() // a buffer does not fail
	compressed.Bytes()[compressed.Len()/2] ^= 0x55

	for _, c := range []struct {
		reason string
		data   []byte
	}{
		{"scanned PDF", testpdf.File{Pages: []string{testpdf.Scan + testpdf.Latin(300, 30, 9, "1")}}.Bytes()},
		{"PDF without text", testpdf.File{Pages: []string{"0 0 50 50 re f"}}.Bytes()},
		{"encrypted PDF", locked.Bytes()},
		{"unreadable PDF", testpdf.File{Pages: []string{"BT /Unmapped 12 Tf 72 700 Td <0123045607890abc0def> Tj ET"}}.Bytes()},
		{"unreadable PDF", testpdf.File{Pages: []string{compressed.String()}, Filter: "/FlateDecode"}.Bytes()},
		{"unreadable PDF", whole[:len(whole)*3/4]},
		{"unreadable PDF", []byte("%PDF-1.7\nnothing\n%%EOF")},
		{"unreadable PDF", []byte("<h1>Please log in</h1>")},
		{"unreadable PDF", nil},
	} {
		_, err := pdf.Read(t.Context(), c.data)
		if failure, ok := errors.AsType[*trawl.Error](err); !ok || failure.Reason != c.reason {
			t.Errorf("got %v, want %s", err, c.reason)
		}
	}
}
