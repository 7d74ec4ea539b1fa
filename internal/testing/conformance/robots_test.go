package conformance_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/robots"
	"github.com/trawl/trawl/internal/web/weburl"
)

// The suite is in protobuf's text format, of which this reads just enough.
var (
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	field  = regexp.MustCompile(`(\w+): *((?:` + quoted.String() + `\s*)+|[A-Z_]+)|\}`)
)

func TestRobots(t *testing.T) {
	// RFC 9309, section 2.2.2, overrules these: each octet has one spelling.
	standard := newScore(t, "non-ascii-paths FooBot http://foo.bar/foo/bar/ツ DISALLOWED", "non-ascii-paths FooBot http://foo.bar/foo/bar/baz DISALLOWED")
	google := newScore(t, "empty-string FooBot  DISALLOWED", "index-page foobot http://foo.com/allowed-slash/ ALLOWED")
	for name, file := range files(t, "robotstxt-spec-test/correctness/*.textproto") {
		c := map[string]string{}
		for _, match := range field.FindAllStringSubmatch(file, -1) {
			if match[1] != "" {
				c[match[1]] = unquote(t, match[2])
				continue
			}
			if c["expected_outcome"] == "" {
				continue
			}
			u, _ := weburl.Parse(c["testurl"])
			got := "DISALLOWED"
			if robots.Parse([]byte(c["robotstxt"]), c["useragent"]).Allows(u.Target()) {
				got = "ALLOWED"
			}
			s := standard
			if c["test_type"] == "GOOGLE_SPECIFIC" {
				s = google
			}
			s.check(strings.Join([]string{strings.TrimSuffix(name, ".textproto"), c["useragent"], c["testurl"], c["expected_outcome"]}, " "), got, c["expected_outcome"])
			c = map[string]string{"robotstxt": c["robotstxt"]}
		}
	}
	standard.report("standard", 120)
	google.report("Google's own", 146-standard.total)
}

func unquote(t *testing.T, value string) (text string) {
	if value[0] != '"' {
		return value
	}
	for _, part := range quoted.FindAllString(value, -1) {
		s, err := strconv.Unquote(strings.ReplaceAll(part, `\'`, "'"))
		if err != nil {
			t.Fatalf("%s: %v", part, err)
		}
		text += s
	}
	return text
}
