package charset

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
)

func encode(t testing.TB, name, text string) string {
	t.Helper()
	enc, err := htmlindex.Get(name)
	if err == nil {
		text, err = enc.NewEncoder().String(text)
	}
	if err != nil {
		t.Fatalf("%s in %s: %v", text, name, err)
	}
	return text
}

var precedenceCases = []struct{ what, body, contentType, override, want string }{
	{"a mark beats all", "\xEF\xBB\xBF<meta charset=gbk>", "text/html; charset=big5", "euc-jp", "utf-8"},
	{"the override beats the header", "", "text/html; charset=big5", "GB2312", "gbk"},
	{"the header beats the page", "<meta charset=gbk>", `text/html;Charset="x-sjis"`, "", "shift_jis"},
	{"an unknown label is passed over", "<meta charset=no><meta charset=gbk>", "text/html; charset=none", "", "gbk"},
	{"a pragma", `<meta http-equiv=Content-Type content="text/html; charset=windows-1251">`, "", "", "windows-1251"},
	{"late in the head", "<head><script>" + strings.Repeat("x<y;", 2000) + "</script><meta charset=big5>", "text/html", "", "big5"},
	{"not in a comment", "<!-- <meta charset=gbk> -->", "text/html", "", western},
	{"not in what is no HTML", "<meta charset=gbk>", "text/plain", "", western},
	{"ASCII cannot declare UTF-16", "<meta charset=utf-16>", "text/html", "", "utf-8"},
	{"an XML declaration", `<?xml version="1.0" encoding="EUC-JP"?>`, "application/xml", "", "euc-jp"},
	{"undeclared UTF-8, with a character cut", "中文网页标题\xe4\xb8...", "text/html", "", "utf-8"},
}

func TestPrecedence(t *testing.T) {
	for _, c := range precedenceCases {
		if _, got := Decode([]byte(c.body), c.contentType, c.override); got != c.want {
			t.Errorf("%s: got %s, want %s", c.what, got, c.want)
		}
	}
}

func TestDetection(t *testing.T) {
	for name, titles := range map[string][]string{
		"gbk":          {"北京烤鸭", "欢迎光临", "餐厅点评与推荐", "第3章 系统初始化"},
		"big5":         {"臺北市政府", "歡迎光臨", "餐廳評論與推薦"},
		"shift_jis":    {"東京都", "お問い合わせ", "ラーメンの店", "会社概要"},
		"euc-jp":       {"お問い合わせ", "ラーメンの店"},
		"iso-2022-jp":  {"お問い合わせ"},
		"euc-kr":       {"서울 맛집 추천", "환영합니다"},
		"windows-1251": {"Добро пожаловать", "Новости"},
		"koi8-r":       {"Добро пожаловать"},
		"windows-1252": {"Café crème", "Größe und Maße", "Año nuevo", "It’s £5"},
		"windows-1250": {"Příliš žluťoučký kůň"},
		"windows-1253": {"Καλώς ήρθατε"},
	} {
		for _, title := range titles {
			page := "<title>" + title + "</title>"
			if text, got := Decode([]byte(encode(t, name, page)), "text/html", ""); string(text) != page {
				t.Errorf("%s in %s was read as %s: %s", title, name, got, text)
			}
		}
	}
}

func TestEncodeQuery(t *testing.T) {
	for _, c := range []struct{ name, ref, want string }{
		{"gbk", "/中?q=中文#中", "/中?q=%D6%D0%CE%C4#中"},
		{"shift_jis", "?q=表", `?q=%95\`},
		{"windows-1252", "?q=é中", "?q=%E9%26%2320013%3B"},
		{"iso-2022-jp", "?q=あ&r", `?q=%1B$B$"%1B(B&r`},
		{"gbk", "#a?中", "#a?中"},
		{"utf-16le", "?中", "?中"},
	} {
		if got := EncodeQuery(c.ref, c.name); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.ref, c.name, got, c.want)
		}
	}
}

func TestReader(t *testing.T) {
	text := strings.Repeat("http://h.test/,x\n", 10_000) + strings.Repeat("http://h.test/,日本料理店\n", 10_000)
	for _, name := range []string{"utf-8", "utf-16le", "utf-16be", "gbk", "shift_jis"} {
		got, err := io.ReadAll(NewReader(iotest.HalfReader(strings.NewReader(encode(t, name, text)))))
		if err != nil || string(got) != text {
			t.Errorf("%s: %v, ending in %q", name, err, got[max(0, len(got)-40):])
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range precedenceCases {
		f.Add([]byte(c.body[:min(len(c.body), 200)]), c.contentType)
	}
	f.Add([]byte("?q=\xd6\xd0\xce\xc4\x81\x30\x81\x30#\x1b$B"), "")
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		text, name := Decode(body, contentType, "")
		if !utf8.Valid(text) || Lookup(name) != name || name == "" {
			t.Fatalf("read as %q: %q", name, text)
		}
		// The shortcuts give what the decoder would.
		_, mark := byteOrderMark(body)
		if want, _ := decoder(name).Bytes(body[mark:]); !bytes.Equal(text, want) {
			t.Errorf("as %s: got %q, want %q", name, text, want)
		}
		if streamed, err := io.ReadAll(NewReader(bytes.NewReader(body))); err != nil || !utf8.Valid(streamed) {
			t.Errorf("streamed: %q, %v", streamed, err)
		}
		if once := EncodeQuery(string(text), name); EncodeQuery(once, name) != once {
			t.Errorf("in %s, the query of %q is still not ASCII", name, once)
		}
	})
}
