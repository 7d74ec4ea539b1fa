package cookies

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/web/credential"
	"github.com/trawl/trawl/internal/web/weburl"
)

type values map[string][]byte

func (v values) Load(_ context.Context, key string) ([]byte, error) { return v[key], nil }

func (v values) Update(_ context.Context, key string, change func([]byte) ([]byte, error)) error {
	value, err := change(v[key])
	if value != nil {
		v[key] = value
	}
	return err
}

// header asks a new jar, as a resumed run would.
func (v values) header(t *testing.T, url string) string {
	u, _ := weburl.Parse(url)
	var starts credential.Hosts
	starts.Add(u)
	header, err := New(v).Header(t.Context(), u, &starts)
	if err != nil {
		t.Fatal(err)
	}
	return header
}

func TestWhereCookiesGo(t *testing.T) {
	stored := values{}
	jar := New(stored)
	from, _ := weburl.Parse("https://www.shop.co.uk/a/page")
	err := jar.Set(t.Context(), from, []string{
		"folder=1", "host=old; Path=/", "host=2; Path=/", "wide=3; Path=/; Domain=.Shop.co.uk", "safe=4; Path=/; Secure",
		"odd={\"城\":\"\xb3\xc7\"}; Path=/odd",
		"gone=x; Path=/", "gone=; Path=/; Max-Age=0", "stale=x; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
		"suffix=x; Domain=co.uk; Path=/", "foreign=x; Domain=other.co.uk; Path=/", "huge=" + strings.Repeat("x", maxSize),
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := jar.Import(t.Context(), &http.Cookie{Name: "mine", Value: "5", Domain: ".other.co.uk"}); err != nil {
		t.Fatal(err)
	}
	for url, want := range map[string]string{
		"https://www.shop.co.uk/a/b": "folder=1; host=2; wide=3; safe=4",
		"http://www.shop.co.uk/ab":   "host=2; wide=3",
		"http://www.shop.co.uk/odd":  "odd={\"城\":\"\xb3\xc7\"}; host=2; wide=3",
		"https://m.shop.co.uk/":      "wide=3",
		"https://m.other.co.uk/":     "mine=5",
		"https://myshop.co.uk/":      "",
	} {
		if got := stored.header(t, url); got != want {
			t.Errorf("%s gets %q, want %q", url, got, want)
		}
	}
}

func TestASiteCannotFillTheJar(t *testing.T) {
	stored := values{}
	jar := New(stored)
	from, _ := weburl.Parse("http://h.test/")
	for i := range maxPerSite + 20 {
		if err := jar.Set(t.Context(), from, []string{fmt.Sprintf("c%d=1", i)}); err != nil {
			t.Fatal(err)
		}
	}
	if got := stored.header(t, "http://h.test/"); strings.Count(got, "=") != maxPerSite || !strings.HasPrefix(got, "c20=") {
		t.Errorf("got %s", got)
	}
}

func TestDates(t *testing.T) {
	for text, want := range map[string]string{
		"Thu, 01-Dec-94 16:00:00 GMT":         "1994-12-01 16:00:00",
		"Thursday, 1-December-69 6:0:0 +0800": "2069-12-01 06:00:00",
		"Thu Dec  1 16:00:00 1994":            "1994-12-01 16:00:00",
		`"16:00:00 1994 DEC 1st"`:             "1994-12-01 16:00:00",
		"Mon, 01 Jan 0001 00:00:00 GMT":       "2001-01-01 00:00:00",
		"Thu, 31 Feb 1994 16:00:00 GMT":       "",
		"Thu, 01 Dec 1600 16:00:00 GMT":       "",
		"Thu, 01 Dec 1994 16:60:00 GMT":       "",
		"Thu, 01 Dec 1994":                    "",
		"1994-12-01T16:00:00Z":                "",
		"0":                                   "",
	} {
		var got string
		if date, ok := parseDate(text); ok {
			got = date.Format(time.DateTime)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestSetCookie(t *testing.T) {
	const past = "Thu, 01-Dec-94 16:00:00 GMT"
	from, _ := weburl.Parse("http://h.test/")
	for line, want := range map[string]string{
		"a=new; expires=" + past:                   "",
		"a=new; EXPIRES = " + past + "; expires=x": "",
		"a=new; Max-Age=007; expires=" + past:      "a=new",
		"a=new; Max-Age=soon; expires=" + past:     "",
		"a=new; Max-Age=00":                        "",
		"a=new; Max-Age=-99999999999999999999":     "",
		"a=new; Max-Age=99999999999999999999":      "a=new",
		"a=new; Secure=yes":                        "",
		"a=new; Domain=":                           "a=new",
		"a=new; Domain = other.test":               "a=old",
		"a=new; Path=/城":                           "a=old",
		"a=new\x01":                                "a=old",
		" a = x \"y\",\\\tz ":                      "a=x \"y\",\\\tz",
		"b[c d]=1":                                 "a=old; b[c d]=1",
		"bare":                                     "a=old; bare",
	} {
		stored := values{}
		if err := New(stored).Set(t.Context(), from, []string{"a=old", line}); err != nil {
			t.Fatal(err)
		}
		if got := stored.header(t, "http://h.test/"); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
