package spiderfile_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/trawl/trawl/internal/learn/spiderfile"
)

func set(t *testing.T, content []byte, path spiderfile.Path, rule string) (*spiderfile.File, error) {
	t.Helper()
	f, err := spiderfile.Parse(content)
	if err != nil {
		t.Fatal(err)
	}
	return f.Set(path, spiderfile.Value(rule).Ways())
}

func TestSetChangesOnlyTheRule(t *testing.T) {
	for _, c := range []struct {
		name, before string
		path         spiderfile.Path
		rule, after  string
	}{
		{"selector", "# top\nf:   .old   # why\n\ng: h1\n", nil, ".new", "# top\nf:   .new   # why\n\ng: h1\n"},
		{"no final line end", `f: "a \" # b"`, nil, "'#id'", "f: '#id'"},
		{"after wide text", "{名称: '价''格', f: 旧, g: 新}\n", nil, "h2", "{名称: '价''格', f: h2, g: 新}\n"},
		{"selector to map", "f: p # c\n", nil, "{css: a, attr: href}", "f: {css: a, attr: href} # c\n"},
		{"plain over two lines", "f: div\n  > p\ng: 1\n", nil, "b", "f: b\ng: 1\n"},
		{"flow map", `f: { css: .old,  as: "int" } # c`, nil, "{css: .new, as: int}", `f: { css: .new,  as: "int" } # c`},
		{"another source", "f: {xpath: '//b', regex: 'x', as: int}\n", nil, "{css: i, as: int}", "f: {css: i, as: int}\n"},
		{"first entry removed", "f: {attr: x, css: b}\n", nil, "{css: b}", "f: {css: b}\n"},
		{"empty map", "f: {} # text\n", nil, "h3", "f: h3 # text\n"},
		{
			"block map", "f:\n  # where\n  css: .old # here\n  regex: '(x)'\n  attr: y # kept\n  as: int\ng: 1\n", nil,
			"{css: .new, as: int}", "f:\n  # where\n  css: .new # here\n  # kept\n  as: int\ng: 1\n",
		},
		{
			"follow rule", "f:\n- css: a # links\n  args:\n    name: {} # text\n- b\n",
			spiderfile.Path{0},
			"{css: li, args: {name: {}}, url: {css: a}}", "f:\n- css: li # links\n  url: {css: a}\n  args:\n    name: {} # text\n- b\n",
		},
		{"first key of a member", "f:\n  - attr: x\n    css: a\n", spiderfile.Path{0}, "{css: a}", "f:\n  - css: a\n"},
		{"single value as a list", "f: {g: a}\n", spiderfile.Path{0, "g"}, "b", "f: {g: b}\n"},
		{"block text", "f:\n  xpath: >- # long\n    //a\n    /b\n  as: int\n", nil, "{css: b, as: int}", "f:\n  css: # long\n       b\n  as: int\n"},
		{"alternatives", "f:\n- '#a' # old\n- b # older\ng: 1\n", nil, "c", "f:\n # old\n  c # older\ng: 1\n"},
		{"anchor", "f: &p .old\ng: *p\n", nil, ".new", "f: &p .new\ng: *p\n"},
		{"anchored map", "f: &p\n  css: a\ng: *p\n", nil, "{css: b}", "f: &p\n  css: b\ng: *p\n"},
		{"alias", "g: &p .old\nf: *p # same\n", nil, ".new", "g: &p .old\nf: .new # same\n"},
		{"inside an alias", "g: &p {a: x, b: z, c: w}\nf: *p\n", spiderfile.Path{"b"}, "i", "g: &p {a: x, b: z, c: w}\nf: {<<: *p, b: i, c: w}\n"},
		{"merged key", "g: &p {a: x}\nf:\n  <<: *p\n  d: z\n", spiderfile.Path{"a"}, "i", "g: &p {a: x}\nf:\n  <<: *p\n  a: i\n  d: z\n"},
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			t.Run(c.name, func(t *testing.T) {
				f, err := set(t, []byte(strings.ReplaceAll(c.before, "\n", newline)), spiderfile.Path{"f"}.To(c.path...), c.rule)
				if err != nil {
					t.Fatal(err)
				}
				if want := strings.ReplaceAll(c.after, "\n", newline); f.Text() != want {
					t.Errorf("got  %q\nwant %q", f.Text(), want)
				}
			})
		}
	}
}

func TestSetKeepsTheEncoding(t *testing.T) {
	for _, enc := range []encoding.Encoding{
		unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		before, _ := enc.NewEncoder().Bytes([]byte("f: a # 价格\n"))
		want, _ := enc.NewEncoder().Bytes([]byte("f: b # 价格\n"))
		f, err := set(t, before, spiderfile.Path{"f"}, "b")
		if err != nil || !bytes.Equal(f.Bytes(), want) {
			t.Errorf("%v: %v, or the bytes are not %q", enc, err, want)
		}
	}
}

func TestARuleInASharedListIsRefused(t *testing.T) {
	_, err := set(t, []byte("g: &p [a, b]\nf: *p\n"), spiderfile.Path{"f", 1}, "c")
	if !errors.Is(err, spiderfile.ErrShared) {
		t.Errorf("got %v", err)
	}
}
