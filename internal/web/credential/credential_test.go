package credential

import (
	"testing"

	"github.com/trawl/trawl/internal/web/weburl"
)

func parse(t *testing.T, url string) weburl.URL {
	u, err := weburl.Parse(url)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func TestAllowed(t *testing.T) {
	for _, c := range []struct {
		givenFor, to string
		want         bool
	}{
		{"https://a.test/x", "https://A.test:443/y", true},
		{"https://a.test", "https://www.a.test", true},
		{"http://www.a.test", "https://a.test", true},
		{"http://a.test", "http://a.test", true},
		{"https://a.test", "http://a.test", false},
		{"https://a.test", "http://a.test:443", false},
		{"https://a.test:8443", "http://a.test:8443", false},
		{"https://a.test", "https://a.test:8443", false},
		{"https://a.test", "https://sub.a.test", false},
		{"https://a.test", "https://a.test@b.test", false},
	} {
		givenFor, to := parse(t, c.givenFor), parse(t, c.to)
		var hosts Hosts
		hosts.Add(givenFor)
		if one, stored := Allowed(givenFor, to), DecodeHosts(hosts.Encode()).Allows(to); one != c.want || stored != c.want {
			t.Errorf("%+v: got %v, and %v from a stored set", c, one, stored)
		}
	}
}

func TestAllowsCookies(t *testing.T) {
	var hosts Hosts
	for _, start := range []string{"http://plain.example.com", "https://secure.example.com", "http://secure.example.com:8080", "https://example.org"} {
		hosts.Add(parse(t, start))
	}
	for to, want := range map[string]bool{
		"http://plain.example.com": true, "http://sub.example.com": true, "https://example.net": true,
		"http://secure.example.com:8080": false, "http://example.org": false, "http://sub.example.org": false,
	} {
		if got := hosts.AllowsCookies(parse(t, to)); got != want {
			t.Errorf("%s: got %v", to, got)
		}
	}
}
