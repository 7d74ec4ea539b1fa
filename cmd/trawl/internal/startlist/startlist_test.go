package startlist

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/trawl/trawl/internal/web/weburl"
)

// describe gives a list's entries in a line, with "h" for "https://h.test".
func describe(r io.Reader) string {
	var parts []string
	for start, err := range Read(r) {
		switch {
		case err != nil:
			parts = append(parts, err.Error())
		case start.Fault != nil:
			parts = append(parts, fmt.Sprintf("%d: %s: %v", start.Line, start.Text, start.Fault))
		default:
			parts = append(parts, strings.Replace(start.URL.String(), "https://h.test", "h", 1)+string(start.Args))
		}
	}
	return strings.Join(parts, " | ")
}

func utf16(order unicode.Endianness, mark unicode.BOMPolicy, s string) string {
	s, _ = unicode.UTF16(order, mark).NewEncoder().String(s)
	return s
}

const (
	plainTwo = "h/a | h/b"
	tableTwo = `h/a{"city":"北京"} | h/b{"city":"上海"}`
)

var readCases = map[string]struct{ file, want string }{
	"clean":                 {"https://h.test/a\nhttps://h.test/b\n", plainTwo},
	"BOM, CRLF, no end":     {"\uFEFFhttps://h.test/a\r\nhttps://h.test/b", plainTwo},
	"CR":                    {"https://h.test/a\rhttps://h.test/b\r", plainTwo},
	"comments and spaces":   {"# shops\n\n  https://h.test/a  # first\n\t\n\u00a0h.test/b\u200b\u3000\n#https://h.test/c\n", plainTwo},
	"one column":            {"My shops\nURL\n\"h.test/a\"\nh.test/b\n", plainTwo},
	"commas in URLs":        {"https://h.test/a?x=1,2\nhttps://h.test/b?x=3,4\n", "h/a?x=1,2 | h/b?x=3,4"},
	"UTF-16":                {utf16(unicode.LittleEndian, unicode.UseBOM, "url\tcity\r\nh.test/a\t北京\r\nh.test/b\t上海\r\n"), tableTwo},
	"UTF-16 with no mark":   {utf16(unicode.BigEndian, unicode.IgnoreBOM, "h.test/a\nh.test/b\n"), plainTwo},
	"GBK":                   {"\xcd\xf8\xd6\xb7,city\nh.test/a,\xb1\xb1\xbe\xa9\nh.test/b,\xc9\xcf\xba\xa3\n", tableTwo},
	"a title, semicolons":   {"Shops, by URL;\n;\ncity; Url \n北京;https://h.test/a\n;\n上海; h.test/b\n", tableTwo},
	"Excel's hint":          {"sep=|\nURL|city\nh.test/a|北京\nh.test/b|上海\n", tableTwo},
	"spaces between":        {"url city\nhttps://h.test/a 北京\nhttps://h.test/b 上海\n", tableTwo},
	"a rare separator":      {"url\x1fcity\nh.test/a\x1f北京\nh.test/b\x1f上海\n", tableTwo},
	"files joined":          {"url,city,,\nh.test/a,北京,,\n\uFEFFurl,city,,\nh.test/b,上海,,\n", tableTwo},
	"a column by its cells": {"city,shop\n北京,https://h.test/a\n上海,https://h.test/b\n", tableTwo},
	"no header":             {"1,https://h.test/a\n2,https://h.test/b\n", plainTwo},
	"quotes":                {"url,note\n\"h.test/a?x=1,2\",\"two\n\"\"lines\"\"\"\nh.test/b,5\" disk\n", `h/a?x=1,2{"note":"two\n\"lines\""} | h/b{"note":"5\" disk"}`},
	"notes":                 {"https://h.test/a - the first\n\"h.test/b\" — see h.test/c\n", plainTwo},
	"a dash in quotes":      {"\"https://h.test/a - b\"\n", "h/a%20-%20b"},
	"a dash in a column":    {"url\nhttps://h.test/a - b\n", "h/a%20-%20b"},
	"a cell like a comment": {"n,url\n# 1,h.test/a\n# first, \"then\n# 2,https://h.test/b\n", `h/a{"n":"# 1"} | h/b{"n":"# 2"}`},
	"the same, no header":   {"# 1,https://h.test/a\n2,https://h.test/b\n", plainTwo},
	"a short row":           {"url,city\nh.test/a\n", `h/a{"city":""}`},

	"commas between URLs":     {"https://h.test/a, https://h.test/b, https://h.test/c\n", "h/a | h/b | h/c"},
	"the same, tight":         {"https://h.test/a,https://h.test/b\nhttps://h.test/c?x=1,https://h.test/d\n", "h/a | h/b | h/c?x=1 | h/d"},
	"the same, ragged":        {"https://h.test/a\nhttps://h.test/b https://h.test/c；https://h.test/d,\n", "h/a | h/b | h/c | h/d"},
	"the same, no scheme":     {"h.test/a, h.test/b; example.com\n", "h/a | h/b | https://example.com/"},
	"the same, with a header": {"url\nhttps://h.test/a, https://h.test/b\n", plainTwo},
	"the same, in a cell":     {"url,n\n\"https://h.test/a\nhttps://h.test/b\",1\n", `h/a{"n":"1"} | h/b{"n":"1"}`},
	"the same, after a name":  {"x,https://h.test/a,https://h.test/b\n", plainTwo},
	"URLs in a URL":           {"https://h.test/?u=http://a.test,http://b.test\nhttps://h.test/2020/http://a.test/\n", "h/?u=http://a.test,http://b.test | h/2020/http://a.test/"},
	"a JSON array":            {`["https://h.test/a", "https://h.test/b"]`, plainTwo},
	"the same, on lines":      {"[\n  \"https://h.test/a\",\n  \"https://h.test/b\"\n]\n", plainTwo},
	"numbers":                 {"1. https://h.test/a\n2) h.test/b\n3、https://h.test/c\n4.https://h.test/d\n(5) https://h.test/e\n", "h/a | h/b | h/c | h/d | h/e"},
	"bullets":                 {"- https://h.test/a\n* h.test/b\n•\thttps://h.test/c\n- [x] [Shop, old](https://h.test/d)\n・https://h.test/e\n", "h/a | h/b | h/c | h/d | h/e"},
	"labels":                  {"URL: https://h.test/a\nURL: https://h.test/b\n", plainTwo},
	"an address is no number": {"10.0.0.1/a\n163.com\n", "http://10.0.0.1/a | https://163.com/"},
	"a Markdown table":        {"| url | city |\n|---|---|\n| https://h.test/a | 北京 |\n| https://h.test/b | 上海 |\n", tableTwo},
	"a header after URLs":     {"h.test/a\nurl\nh.test/b\n", "h/a | 2: url: not a URL | h/b"},
	"a dash in a file's name": {"https://h.test/Report - 2025.pdf\nhttps://h.test/A b - c - d.docx # new\n", "h/Report%20-%202025.pdf | h/A%20b%20-%20c%20-%20d.docx"},
	"a comma in one":          {"https://h.test/a\nhttps://h.test/Smith, J.pdf\n", "h/a | h/Smith,%20J.pdf"},
	"unclear ends": {"https://h.test/A b - c\nhttps://h.test/?q=a - b\nhttps://h.test/a - b/c\nhttps://h.test/No #5.pdf\nhttps://h.test/a.html Shop\n",
		fmt.Sprintf("1: https://h.test/A b - c: %v | 2: https://h.test/?q=a - b: %[1]v | 3: https://h.test/a - b/c: %[1]v | "+
			"4: https://h.test/No #5.pdf: %[1]v | 5: https://h.test/a.html Shop: %[1]v", errUnclearEnd)},
	"a URL in a note":  {"https://h.test/a # see https://x.test/\nhttps://h.test/b - see https://x.test/\n", fmt.Sprint("h/a | 2: https://h.test/b - see https://x.test/: ", errUnclearEnd)},
	"a code block":     {"```csv\nurl,city\nh.test/a,北京\nh.test/b,上海\n```\n", tableTwo},
	"an unclear comma": {"https://h.test/Smith, J.pdf\n", fmt.Sprint("1: https://h.test/Smith, J.pdf: ", errUnclearEnd)},

	"faults": {"h.test/a\nword\n42\nftp://h.test/\nhttp://me:secret@h.test/\nhttp://h.test/1http://h.test/2\n",
		"h/a | 2: word: not a URL | 3: 42: not a URL | 4: ftp://h.test/: not an http or https URL | " +
			"5: …@h.test/: it has a user name or password; send an Authorization header instead | 6: http://h.test/1http://h.test/2: there is more than a URL on the line"},
	"faults in rows": {"url,city\n,x\nh.test/?1,2,x\n", `2: ,x: its URL cell is empty | 3: h.test/?1,2,x: it has 3 cells, the header 2; put quotes round a cell that holds a ","`},
	"an open quote":  {"url,note\nh.test/a,\"x\nh.test/b,y\n", "line 2: a quote opens here and never closes"},
	"ambiguous": {"https://h.test/a,x\nhttps://h.test/b,y\n",
		`line 1: each "," may end a URL or be part of it; add a first line that names the columns, such as "url,name", or "url" alone if there is only one`},
	"a workbook": {"PK\x03\x04\x14", "line 1: this is not text; save a spreadsheet as CSV, and unpack an archive"},
}

func TestRead(t *testing.T) {
	for name, c := range readCases {
		if got := describe(strings.NewReader(c.file)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
	if got := describe(strings.NewReader("h.test/a\n" + strings.Repeat("x", maxRow+1))); got != "h/a | line 2: it is over 1 MiB long" {
		t.Errorf("a long line: %s", got)
	}
}

func TestALongListIsStreamed(t *testing.T) {
	file := strings.NewReader("url,n\n" + strings.Repeat("https://h.test/a,1\n", 1_000_000))
	for start := range Read(file) {
		if read := file.Size() - int64(file.Len()); read > int64(19*start.Line+256<<10) {
			t.Fatalf("%d bytes were read for line %d", read, start.Line)
		}
		if start.Line > 20_000 {
			return
		}
	}
	t.Error("the list ended early")
}

func FuzzRead(f *testing.F) {
	for _, c := range readCases {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		var last int
		for start, err := range Read(strings.NewReader(file)) {
			if err != nil {
				if !strings.HasPrefix(err.Error(), "line ") {
					t.Errorf("the error names no line: %v", err)
				}
				return
			}
			_, unreadable := weburl.Parse(start.URL.String())
			if start.Line < max(last, 1) || (start.Fault == nil) != (unreadable == nil) || start.Args != nil && !json.Valid(start.Args) {
				t.Errorf("after line %d: %+v", last, start)
			}
			last = start.Line
		}
	})
}

// FuzzCells reads back what encoding/csv writes.
func FuzzCells(f *testing.F) {
	f.Add("a,\"b\"\n# c", uint8(0))
	f.Fuzz(func(t *testing.T, cell string, separator uint8) {
		if !utf8.ValidString(cell) || strings.ContainsAny(cell, "\r\x00") || strings.Count(cell, "\n") >= maxRowLines {
			t.Skip()
		}
		var file strings.Builder
		w := csv.NewWriter(&file)
		w.Comma = rune(",;\t|"[separator%4])
		_ = w.WriteAll([][]string{{"url", "note"}, {"https://h.test/a", cell}, {"https://h.test/b", "x"}})
		args, _ := json.Marshal(map[string]string{"note": trim(cell)})
		if got, want := describe(strings.NewReader("\uFEFF"+file.String())), fmt.Sprintf(`h/a%s | h/b{"note":"x"}`, args); got != want {
			t.Errorf("%q:\n got %s\nwant %s", &file, got, want)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	file := strings.Repeat("http://127.0.0.1:8000/shops/123456\n", 100_000)
	for b.Loop() {
		for start, err := range Read(strings.NewReader(file)) {
			if err != nil || start.Fault != nil {
				b.Fatal(err, start.Fault)
			}
		}
	}
}

func TestAColumnIsNotPickedByChance(t *testing.T) {
	for list, want := range map[string]string{
		"name,image_url,product_url\nx,http://h.test/i.png,http://h.test/a": "line 1: several columns hold URLs",
		"店名,图片链接,商品链接\nx,http://h.test/i.png,http://h.test/a":               "line 1: several columns hold URLs",
		"image_url,URL\nhttp://h.test/i.png,http://h.test/a":                "http://h.test/a",
		"店名,商品链接\nx,h.test/a":                                               "https://h.test/a",
	} {
		var got string
		for start, err := range Read(strings.NewReader(list)) {
			if err != nil {
				got += err.Error()
			} else if start.Fault == nil {
				got += start.URL.String()
			}
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q gives %q, want %q", list, got, want)
		}
	}
}
