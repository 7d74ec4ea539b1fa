package xmltoken

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

// show writes a document's tokens with tags in braces.
func show(doc string, limit int) (string, error) {
	var out strings.Builder
	for r := NewReader(strings.NewReader(doc), limit); ; {
		token, err := r.Next()
		if err != nil {
			return out.String(), err
		}
		switch token.Kind {
		case Text:
			out.Write(token.Text)
		case Start:
			out.WriteString("{" + token.Name)
			for _, a := range token.Attrs {
				fmt.Fprintf(&out, " %s=%s", a.Name, a.Value)
			}
			out.WriteString("}")
		case End:
			out.WriteString("{/" + token.Name + "}")
		}
	}
}

var cases = map[string]string{
	`<?xml version="1.1"?><a:B c = "1>2" d='"'/>`:                `{a:B c=1>2 d="}{/a:B}`,
	`<?xml version="1.0"><商品 名="茶">x</商品 >`:                      "{商品 名=茶}x{/商品}",
	"<t>a\x08b\x00c\vd\uFFFFe\xff\r\nf</t>":                      "{t}abc\nde\uFFFD\nf{/t}",
	"<t>a&#8;b&#x0;c&#55357;&#56832;&#xD800;&#X41;&#;</t>":       "{t}abc😀\uFFFDA&#;{/t}",
	"<t>&nbsp;&lt;&bigstar;&notit;&own;R&D &copy=1&a&lt;&;&</t>": "{t}\u00a0<★&notit;&own;R&D &copy=1&a<&;&{/t}",
	"<t>1 < 2 <3 a<b ]]> <me@h.test> <http://h.test/> <?</t>":    "{t}1 < 2 <3 a<b ]]> <me@h.test> <http://h.test/> <?{/t}",
	"<t><![CDATA[<b>&amp;\x08]]]><![CDATA[]]></t>":               "{t}<b>&amp;]{/t}",
	"<t><!-- a -- <b> --><?php a > b ?>x</t>":                    "{t}x{/t}",
	`<t a=/x?y=1&z b c="<"d="e" a:b:c="f">`:                      "{t a=/x?y=1&z b=b c=< d=e a:b:c=f}",
	`<!DOCTYPE t [<!-- ' --><!ENTITY e "<b>">]><t>&e;</t>`:       "]>{t}&e;{/t}",
	"<t>a<![CDATA[cut": "{t}a",
	`<t>a</t`:          "{t}a",
}

func TestTokens(t *testing.T) {
	for doc, want := range cases {
		if got, err := show(doc, 100); got != want || !errors.Is(err, io.EOF) {
			t.Errorf("%q: got %q, %v; want %q", doc, got, err, want)
		}
	}
}

func TestLimit(t *testing.T) {
	for _, start := range []string{"", "<a ", "<!--", "<![CDATA[", "<!DOCTYPE "} {
		if _, err := show(start+strings.Repeat("x", 200), 100); !errors.Is(err, ErrTooLong) {
			t.Errorf("%q: %v", start, err)
		}
	}
}

// FuzzNext checks that any text comes out as valid UTF-8, and that escaped text comes back.
func FuzzNext(f *testing.F) {
	for doc := range cases {
		f.Add(doc)
	}
	f.Fuzz(func(t *testing.T, doc string) {
		if got, err := show(doc, len(doc)); !utf8.ValidString(got) || !errors.Is(err, io.EOF) {
			t.Errorf("got %q, %v", got, err)
		}
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(doc))
		var want string
		if err := xml.Unmarshal([]byte("<t>"+escaped.String()+"</t>"), &want); err != nil {
			t.Fatal(err)
		}
		if got, _ := show(escaped.String(), escaped.Len()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
