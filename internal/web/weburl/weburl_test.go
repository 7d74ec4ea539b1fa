package weburl

import (
	"errors"
	"testing"
)

const testBase = "http://h.test/d/e/p?q=1"

var resolveCases = []struct{ ref, want string }{
	{"x", "http://h.test/d/e/x"},
	{"", testBase},
	{"#f", testBase},
	{"?a=b/c", "http://h.test/d/e/p?a=b/c"},
	{"./../x.html#a b", "http://h.test/d/x.html"},
	{"../../../../x", "http://h.test/x"},
	{"..", "http://h.test/d/"},
	{"/x/../a", "http://h.test/a"},
	{"/x/%2E%2e/a", "http://h.test/a"},
	{"\n /a\tb \n", "http://h.test/ab"},
	{"/100%", "http://h.test/100%"},
	{`\a\b`, "http://h.test/a/b"},
	{"/a b?c d'", "http://h.test/a%20b?c%20d%27"},
	{"//o.test", "http://o.test/"},
	{"https://o.test:443/a", "https://o.test/a"},
	{"http://o.test:8080/a?", "http://o.test:8080/a?"},
	{"HTTP://O.test", "http://o.test/"},
	{"http://bücher.test", "http://xn--bcher-kva.test/"},
	{"http://XN--a.xxn--.test/ x", "http://xn--a.xxn--.test/%20x"},
	{"http://a_b.test/", "http://a_b.test/"},
	{"http://h.test:/", "http://h.test/"},
	{"http://0x7f.1/", "http://127.0.0.1/"},
	{"http://[::1]:81/", "http://[::1]:81/"},
	{"http://u:p@h.test/", "http://u:p@h.test/"},
	{"http://[x", ""},
	{"http://h.test:99999/", ""},
	{"mailto:a@h.test", ""},
	{"JavaScript:void(0)", ""},
}

func TestResolve(t *testing.T) {
	base, _ := Parse(testBase)
	for _, c := range resolveCases {
		got, err := base.Resolve(c.ref)
		if got.String() != c.want || (err != nil) != (c.want == "") {
			t.Errorf("Resolve(%q) = %q, %v; want %q", c.ref, got, err, c.want)
		}
	}
}

func TestParts(t *testing.T) {
	u, err := Parse("https://me:secret@[::1]/a/b?c=/d")
	if err != nil {
		t.Fatal(err)
	}
	got := [...]string{u.Scheme(), u.Userinfo(), u.Hostname(), u.HostPort(), u.Origin(), u.Path(), u.Query(), u.Anonymous().String()}
	want := [...]string{"https", "me:secret", "[::1]", "[::1]:443", "https://[::1]", "/a/b", "?c=/d", "https://[::1]/a/b?c=/d"}
	if got != want {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"example.test/docs":    "https://example.test/docs",
		" example.test:8443 ":  "https://example.test:8443/",
		"example.test?a=b:c":   "https://example.test/?a=b:c",
		"localhost:8000/a":     "http://localhost:8000/a",
		"127.0.0.1":            "http://127.0.0.1/",
		"[::1]:8000":           "http://[::1]:8000/",
		"http://example.test/": "http://example.test/",
		"/docs":                "",
		"two words":            "",
	} {
		if got, _ := Typed(typed); got.String() != want {
			t.Errorf("Typed(%q) = %q, want %q", typed, got, want)
		}
	}
	if _, err := Typed("ftp://example.test/"); !errors.Is(err, ErrScheme) {
		t.Errorf("ftp: got %v, want ErrScheme", err)
	}
}

// FuzzCommon holds the fast path against the library that it bypasses.
func FuzzCommon(f *testing.F) {
	for _, c := range resolveCases {
		f.Add(testBase, c.ref)
		f.Add("https://u@h.test:8443//", c.ref)
	}
	f.Fuzz(func(t *testing.T, rawBase, ref string) {
		base, _ := URL{}.resolveAny(rawBase)
		if again, _ := (URL{}).resolveAny(base.s); again != base {
			t.Skip("the library does not read its own output back")
		}
		to, wantErr := base.Resolve(ref)
		if text, err := NewBase(base).Resolve(ref); text != to.String() || (err == nil) != (wantErr == nil) {
			t.Errorf("%q against %q: a Base gives %q, %v, and the URL %q, %v", ref, base, text, err, to, wantErr)
		}
		start, end := NewBase(base).Guess(ref)
		if guess, err := Parse(start + end); err == nil && guess.s == start+end && guess != to {
			t.Errorf("%q against %q: the guess %q is canonical, but the URL is %q", ref, base, guess, to)
		}
		got, ok := base.resolveCommon(ref)
		if !ok {
			return
		}
		if want, err := base.resolveAny(ref); err != nil || got != want {
			t.Errorf("%q against %q: fast %#v, library %#v, %v", ref, base, got, want, err)
		}
	})
}

func BenchmarkResolve(b *testing.B) {
	base, _ := Parse("http://localhost:8000/java.base/java/util/List.html")
	for name, resolve := range map[string]func(string) (URL, error){"fast": base.Resolve, "library": base.resolveAny} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := resolve("../lang/Object.html#toString()"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// FuzzTyped checks that what is accepted is canonical, and that its parts add up.
func FuzzTyped(f *testing.F) {
	for _, c := range resolveCases {
		f.Add(c.ref)
	}
	f.Add(" me:secret@localhost:8000/a^b?c ")
	f.Fuzz(func(t *testing.T, typed string) {
		u, err := Typed(typed)
		if err != nil {
			return
		}
		if again, err := Parse(u.String()); again != u {
			t.Errorf("%q is %#v, and that is %#v, %v", typed, u, again, err)
		}
		if u.Origin()+u.Path()+u.Query() != u.Anonymous().String() || u.Hostname() == "" || u.Site() == "" {
			t.Errorf("the parts of %#v", u)
		}
	})
}
