package scope

import (
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/weburl"
)

var dropping = trawl.Scope{DropParams: []string{"utm_*", "sid", "jsessionid"}}

var cleanCases = map[string]string{
	"/a?utm_source=x&b=%7e&SID=1&a": "/a?b=%7e&a",
	"/a?sid=1":                      "/a",
	"/a?%73id&side=1&x=sid":         "/a?side=1&x=sid",
	"/a;jsessionid=1;v=2?x":         "/a;v=2?x",
	"/a;sid=1/b?":                   "/a;sid=1/b?",
}

func TestClean(t *testing.T) {
	s, _ := New(dropping)
	for target, want := range cleanCases {
		if u, _ := weburl.Parse("http://h.test" + target); s.Clean(u).Target() != want {
			t.Errorf("%s: got %s, want %s", target, s.Clean(u).Target(), want)
		}
	}
	if _, err := New(trawl.Scope{DropParams: []string{"sid=1"}}); err == nil {
		t.Error("a name with a value was taken")
	}
}

func TestTrap(t *testing.T) {
	for target, want := range map[string]string{
		strings.Repeat("/x", MaxRepeats):            "",
		strings.Repeat("/x/y", MaxRepeats+1):        Repeated,
		strings.Repeat("/0", MaxSegments):           "",
		strings.Repeat("/0", MaxSegments+1):         TooLong,
		"/?" + strings.Repeat("m=1&", MaxRepeats+1): Repeated,
		"/?" + strings.Repeat("x", MaxURLLength):    TooLong,
	} {
		if u, _ := weburl.Parse("http://h.test" + target); Trap(u) != want {
			t.Errorf("%.60s: got %q, want %q", target, Trap(u), want)
		}
	}
}

func FuzzClean(f *testing.F) {
	for target := range cleanCases {
		f.Add(target)
	}
	s, _ := New(dropping)
	f.Fuzz(func(t *testing.T, target string) {
		u, err := weburl.Parse("http://h.test/" + target)
		if err != nil {
			t.Skip()
		}
		clean := s.Clean(u)
		if clean.Origin() != u.Origin() || s.Clean(clean) != clean || strings.Contains(clean.Query(), "&sid=") {
			t.Errorf("%s became %s, and then %s", u, clean, s.Clean(clean))
		}
		if Trap(u) == "" && Trap(clean) != "" {
			t.Errorf("%s became the trap %s", u, clean)
		}
	})
}
