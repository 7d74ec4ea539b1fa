package robots

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func TestAllows(t *testing.T) {
	for name, c := range map[string]struct{ file, allowed, refused string }{
		"empty":                 {"", "/ /a", ""},
		"BOM, CR, bad line":     {"\xEF\xBB\xBFUser-agent: *\rnonsense\rDisallow: /a # why\r", "/ /b", "/a /ab"},
		"wildcards and ties":    {"user-agent:*\nDisallow: /*.dat$\nDisallow: /t\nAllow: /t", "/a.dat2 /t", "/a.dat /x/a.dat.dat"},
		"longest wins":          {"user-agent:*\nAllow: /a\nDisallow: /a/b\nAllow: /a/b/c", "/a /a/b/c", "/a/b"},
		"own groups merge":      {"user-agent:*\ndisallow:/\nuser-agent:x\nuser-agent:TRAWL/1\ndisallow:/a\nuser-agent:trawl\ndisallow:/b", "/c", "/a /b"},
		"own empty group":       {"user-agent:*\ndisallow:/\nuser-agent:trawl\ndisallow:", "/a", ""},
		"another's group":       {"disallow:/\nuser-agent:trawler\ndisallow:/", "/a", ""},
		"escapes":               {"user-agent:*\ndisallow:/ツ\ndisallow:/%62\ndisallow:/c%2fd\ndisallow:/e%2A", "/c/d /ex", "/%e3%83%84 /b /c%2Fd /e*"},
		"escapes in a query":    {"user-agent:*\ndisallow:/a?u=http://x\ndisallow:/b?*%2fy\ndisallow:/*%3Az", "/a?u=x /c:z", "/a?u=http%3a%2F%2Fx /b?u=/y /b?u=%2Fy /c?t=%3Az"},
		"a delay ends no group": {"User-agent: trawl\nCrawl-delay: 1\nUser-agent: other\nDisallow: /private", "/a", "/private"},
		"nor does a sitemap":    {"User-agent: *\nSitemap: /s\nHost: h\n\nUser-agent: other\nDisallow: /private", "/a", "/private"},
		"typos":                 {"User agent: *\ndissalow: /a\nDisalow /b:c\nDisallow：/c\n\u00a0Disallowed:\u3000/d\nNoindex: /e", "/e /b", "/a /b:c /c /d"},
		"UTF-16":                {inUTF16("\uFEFFUser-agent: *\r\nDisallow: /中", binary.LittleEndian), "/a", "/%E4%B8%AD"},
		"UTF-16 with no mark":   {inUTF16("User-agent: *\nDisallow: /b\n", binary.BigEndian), "/a", "/b"},
		"GBK stays bytes":       {"User-agent: *\nDisallow: /\xd6\xd0", "/a", "/%D6%D0"},
		"robots.txt itself":     {"user-agent:*\ndisallow:/", "/robots.txt", "/ /?q"},
	} {
		rules := Parse([]byte(c.file), "trawl")
		for want, targets := range map[bool]string{true: c.allowed, false: c.refused} {
			for target := range strings.FieldsSeq(targets) {
				if rules.Allows(target) != want {
					t.Errorf("%s: Allows(%q) = %v", name, target, !want)
				}
			}
		}
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestADelayIsForTheNamesAboveIt(t *testing.T) {
	rules := Parse([]byte("User-agent: trawl\nUser-agent: x\nCrawl-delay: 1\nUser-agent: y\nCrawl-delay: 99\nDisallow: /"), "trawl")
	if rules.CrawlDelay != time.Second {
		t.Errorf("got %v", rules.CrawlDelay)
	}
}

func TestExtensions(t *testing.T) {
	rules := Parse([]byte("Sitemap: http://h.test/a.xml\nUser-agent: x\nCrawl-delay: 9\nUser-agent: *\nCrawl-delay: 1.5\nCrawl-delay: NaN"), "trawl")
	if rules.CrawlDelay != 1500*time.Millisecond || !slices.Equal(rules.Sitemaps, []string{"http://h.test/a.xml"}) {
		t.Errorf("got %+v", rules)
	}
}

func TestRuleCutBySizeLimitIsDropped(t *testing.T) {
	head, cut := "User-agent: *\nDisallow: /a\n", "\nDisallow: /"
	rules := Parse([]byte(head+strings.Repeat("#", MaxSize-len(head)-len(cut))+cut+"private"), "trawl")
	if rules.Allows("/a") || !rules.Allows("/b") {
		t.Errorf("got %+v", rules.rules)
	}
}

// A matcher that goes back would take longer than any test may.
func TestWildcardsDoNotBacktrack(t *testing.T) {
	rules := Parse([]byte("User-agent: *\nDisallow: /"+strings.Repeat("*a", 2000)+"*b$"), "trawl")
	if long := "/" + strings.Repeat("a", 8000); !rules.Allows(long) || rules.Allows(long+"b") {
		t.Error("the rule does not hold")
	}
}

// FuzzParse holds any file's rules against regular expressions.
func FuzzParse(f *testing.F) {
	f.Add("\xEF\xBB\xBFUser-agent: *\rDisallow: /*.dat$\nAllow: /t%2f*a*\nCrawl-delay: 1e3\nSitemap: /s", "/t/a.dat")
	f.Add("user-agent trawl/1\ndisallow /ツ$ # x\nallow: *$", "/%e3%83%84")
	f.Fuzz(func(t *testing.T, file, target string) {
		rules := Parse([]byte(file), "trawl")
		want, longest := true, -1
		for _, r := range rules.rules {
			var literals []string
			for _, literal := range r.literals {
				literals = append(literals, regexp.QuoteMeta(literal))
			}
			pattern := "^" + strings.Join(literals, ".*")
			if r.anchored {
				pattern += "$"
			}
			spellings := []string{normalize(target), plainQuery(normalize(target))}
			if slices.ContainsFunc(spellings, regexp.MustCompile(pattern).MatchString) && (r.length > longest || r.length == longest && r.allow) {
				want, longest = r.allow, r.length
			}
		}
		if rules.Allows(target) != (want || target == "/robots.txt") || rules.CrawlDelay < 0 {
			t.Errorf("Allows(%q) = %v under %+v", target, !want, rules)
		}
	})
}
