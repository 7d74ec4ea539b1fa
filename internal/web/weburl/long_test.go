package weburl

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLongLinksResolve(t *testing.T) {
	base, _ := Parse(testBase)
	const n = 1 << 20
	for _, c := range []struct{ name, ref, want string }{
		{"path", strings.Repeat("中", n), "http://h.test/d/e/" + strings.Repeat("%E4%B8%AD", n)},
		{"query", "//O.test?" + strings.Repeat("a b", n), "http://o.test/?" + strings.Repeat("a%20b", n)},
		{"dots", strings.Repeat("a/../", n) + "x", "http://h.test/d/e/x"},
		{"padding", strings.Repeat(" ", n) + "/x", "http://h.test/x"},
		{"scheme", "DATA:" + strings.Repeat("x", n), ""},
		{"host", "//" + strings.Repeat("中", n), ""},
	} {
		got, err := base.Resolve(c.ref)
		if got.String() != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %.60q, %v; want %.60q", c.name, got, err, c.want)
		}
	}
}

// FuzzLong holds the resolver for long input against the library.
func FuzzLong(f *testing.F) {
	for _, c := range resolveCases {
		f.Add(testBase, c.ref)
		f.Add("https://u@h.test:8443//", c.ref)
		f.Add("", c.ref)
	}
	for c := range rune(0x100) {
		f.Add(testBase, "a"+string(c)+"b?c"+string(c)+"d")
	}
	for _, ref := range []string{"http:x", "http:", "https:x", "http:/x", `/\o.test\a`, "///o.test", "a/.", "a//../b", "a #b", "1a:b"} {
		f.Add(testBase, ref)
	}
	f.Fuzz(func(t *testing.T, rawBase, ref string) {
		base, _ := URL{}.resolveAny(rawBase)
		if again, _ := (URL{}).resolveAny(base.s); again != base || !utf8.ValidString(ref) {
			t.Skip("the library is no reference for this input")
		}
		got, err := base.resolveLong(ref)
		if want, wantErr := base.resolveAny(ref); got != want {
			t.Errorf("%q against %q: long %q, %v; library %q, %v", ref, base, got, err, want, wantErr)
		}
	})
}
