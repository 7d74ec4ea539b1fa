package redact_test

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/conn/redact"
)

func TestURL(t *testing.T) {
	for in, want := range map[string]string{
		"postgres://ann:hunter2@db:5432/shop":              "postgres://ann:xxxxx@db:5432/shop",
		"redis://:hunter2@db/0":                            "redis://:xxxxx@db/0",
		"https://tok3n@host/a":                             "https://xxxxx@host/a",
		"mysql://ann:hun@ter2@db/shop":                     "mysql://ann:xxxxx@db/shop",
		"mysql://ann:hun#ter2@db/shop":                     "mysql://ann:xxxxx@db/shop",
		"mysql://ann:hun%ter2@db/shop":                     "mysql://ann:xxxxx@db/shop",
		"mysql://ann:hun/ter2@db/shop":                     "mysql://ann:xxxxx@db/shop",
		"mysql://ann:123/ter2@db/shop":                     "mysql://ann:xxxxx@db/shop",
		"mysql://ann:h@n/t?r=2@db/shop":                    "mysql://ann:xxxxx@db/shop",
		"mongodb://ann:pw@a:1,b:2/shop?appName=a@b":        "mongodb://ann:xxxxx@a:1,b:2/shop?appName=a@b",
		"postgres://db/shop?password=a&b#c&sslmode=verify": "postgres://db/shop?password=xxxxx&sslmode=verify",
		"postgres://db:1/shop?password=a@b":                "postgres://db:1/shop?password=xxxxx",
		"elastic+https://[::1]:9200/i?api_key=abc":         "elastic+https://[::1]:9200/i?api_key=xxxxx",
		"ann:hunter2@proxy:3128":                           "ann:xxxxx@proxy:3128",
		"host=db password=hunter2 user=ann":                "host=db password=xxxxx user=ann",
		"webhook+https://host/#secret=abc":                 "webhook+https://host/#secret=xxxxx",
	} {
		if got, secret := redact.URL(in); got != want || !secret {
			t.Errorf("URL(%q) = %q, %v; want %q", in, got, secret, want)
		}
	}
	for _, in := range []string{
		"", "-", "out/a@b.jsonl", `C:\out\a@b.csv`, "token=1.csv", "postgres://ann@db/shop?sslmode=require&sslkey=k.pem",
		"https://host:8080/@ann", "https://host/a:b@c", "amqp://host/%2f?queue=q&routing_key=k", "webhook+http://host/",
	} {
		if got, secret := redact.URL(in); got != in || secret {
			t.Errorf("URL(%q) = %q, %v; want it unchanged", in, got, secret)
		}
	}
}

func TestWebhooksAreToldApartWithoutTheirPaths(t *testing.T) {
	a, secret := redact.URL("webhook+https://host/hooks/AAAA#secret=one")
	rekeyed, _ := redact.URL("webhook+https://host/hooks/AAAA#secret=two")
	b, _ := redact.URL("webhook+https://host/hooks/BBBB")
	if !secret || a == b || a != rekeyed || strings.Contains(a, "AAAA") || !strings.HasPrefix(a, "webhook+https://host/") {
		t.Errorf("got %q, %q and %q", a, rekeyed, b)
	}
}

func TestErrorHidesWhatParsersRepeat(t *testing.T) {
	for _, password := range []string{"QQ/ZZ", "QQ#ZZ", "QQ?ZZ", "QQ%ZZ", "QQ ZZ", "QQ\"\nZZ", "QQ@Z Z/ZZ"} {
		address := "postgres://ann:" + password + "@db/shop"
		_, cause := url.Parse(address)
		if cause == nil {
			t.Fatalf("%q parses", address)
		}
		err := redact.Error(cause, address)
		if text := err.Error(); strings.Contains(text, "QQ") || strings.Contains(text, "ZZ") {
			t.Errorf("%q shows in %q", password, text)
		}
		if _, ok := errors.AsType[*url.Error](err); !ok {
			t.Errorf("%v has lost its cause", err)
		}
	}
}

func TestErrorStaysReadable(t *testing.T) {
	for _, c := range []struct{ address, text, want string }{
		{"amqp://ann:a@host", `bad password "a" at amqp://ann:a@host`, `bad password "xxxxx" at amqp://ann:xxxxx@host`},
		{"amqp://ann:p%40ssword@host", "p@ssword is wrong", "xxxxx is wrong"},
		{"webhook+http://host/T0/abcdef#secret=k", `Post "http://host/T0/abcdef"`, `Post "http://hostxxxxx"`},
	} {
		err := redact.Error(fmt.Errorf("%s: %w", c.text, io.EOF), c.address)
		if err.Error() != c.want+": EOF" || !errors.Is(err, io.EOF) {
			t.Errorf("got %q, want %q", err, c.want)
		}
	}
	if err := redact.Error(nil, "amqp://ann:a@host"); err != nil {
		t.Errorf("nil became %v", err)
	}
}

func FuzzPasswordIsHidden(f *testing.F) {
	f.Add("@", "/")
	f.Add("?a=", "#")
	f.Fuzz(func(t *testing.T, a, b string) {
		address := "mysql://ann:p" + a + "SECRET" + b + "z@db/shop"
		if shown, _ := redact.URL(address); strings.Contains(shown, "SECRET") {
			t.Errorf("%q is shown as %q", address, shown)
		}
	})
}

func TestAPasswordInAQueryIsHiddenWhole(t *testing.T) {
	if shown, _ := redact.URL("postgres://h/db?password=ab;x=cd y=ef&sslmode=require"); shown != "postgres://h/db?password=xxxxx&sslmode=require" {
		t.Errorf("shown as %s", shown)
	}
}
