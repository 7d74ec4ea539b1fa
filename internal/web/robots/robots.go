// Package robots reads robots.txt by RFC 9309, with the Crawl-delay and
// Sitemap extensions. Any input parses: a line it cannot read is passed over.
package robots

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxSize is how much of a file is read. The RFC asks for at least 500 KiB.
const MaxSize = 512 << 10

// Rules is what a robots.txt says to one crawler. The zero value allows all.
type Rules struct {
	CrawlDelay time.Duration
	Sitemaps   []string

	rules []rule // the one that takes precedence first
}

type rule struct {
	allow    bool
	length   int
	literals []string // the text around each "*"
	anchored bool     // it ends in "$"
}

// Parse returns the rules for the crawler with the given product token: those
// of every group that names it or, if none does, of every group for "*".
func Parse(file []byte, token string) *Rules {
	var (
		own, everyone Rules
		named         bool
		group         []*Rules // those that the current group adds to
		delayed       []*Rules // those that a Crawl-delay is for
		hasRules      bool
		hasDelay      bool
		sitemaps      []string
	)
	for key, value := range records(file) {
		switch key {
		case "user-agent":
			// Only a rule ends a group's names (RFC 9309, 2.2.4). A Crawl-delay is not
			// part of the RFC, and is meant for the names just above it.
			if hasRules {
				group = nil
			}
			if hasRules || hasDelay {
				delayed = nil
			}
			hasRules, hasDelay = false, false
			if names(value, token) {
				named = true
				group, delayed = include(group, &own), include(delayed, &own)
			} else if words := strings.Fields(value); len(words) > 0 && words[0] == "*" {
				group, delayed = include(group, &everyone), include(delayed, &everyone)
			}
		case "allow", "disallow":
			hasRules = true
			for _, r := range group {
				r.addRule(key == "allow", value)
			}
		case "crawl-delay":
			hasDelay = true
			for _, r := range delayed {
				r.addDelay(value)
			}
		case "sitemap":
			sitemaps = append(sitemaps, value)
		}
	}
	chosen := &everyone
	if named {
		chosen = &own
	}
	chosen.Sitemaps = sitemaps
	slices.SortStableFunc(chosen.rules, func(a, b rule) int { return cmp.Compare(b.rank(), a.rank()) })
	return chosen
}

// rank orders rules: the longest wins, and at equal length Allow does.
func (r rule) rank() int {
	if r.allow {
		return 2*r.length + 1
	}
	return 2 * r.length
}

func include(set []*Rules, r *Rules) []*Rules {
	if slices.Contains(set, r) {
		return set
	}
	return append(set, r)
}

// names reports whether a User-agent value is token, perhaps with a version.
func names(value, token string) bool {
	end := strings.IndexFunc(value+" ", func(r rune) bool {
		return r != '-' && r != '_' && (r|0x20 < 'a' || r|0x20 > 'z')
	})
	return strings.EqualFold(value[:end], token)
}

func (r *Rules) addDelay(value string) {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 && !math.IsInf(seconds, 0) {
		r.CrawlDelay = max(r.CrawlDelay, time.Duration(min(seconds, 1e8)*float64(time.Second)))
	}
}

func (r *Rules) addRule(allow bool, value string) {
	if value == "" {
		return
	}
	added := rule{allow: allow}
	if value, added.anchored = strings.CutSuffix(value, "$"); added.anchored {
		added.length++
	}
	var inQuery bool
	for literal := range strings.SplitSeq(value, "*") {
		if literal = normalize(literal); inQuery {
			literal = queryEscapes.Replace(literal)
		} else {
			literal, inQuery = plainQuery(literal), strings.Contains(literal, "?")
		}
		added.literals = append(added.literals, literal)
		added.length += len(literal) + 1
	}
	r.rules = append(r.rules, added)
}

// Allows reports whether a URL's path and query may be fetched.
func (r *Rules) Allows(target string) bool {
	if len(r.rules) == 0 || target == "/robots.txt" {
		return true
	}
	target = normalize(target)
	plain := plainQuery(target)
	for _, rule := range r.rules {
		if rule.matches(target) || len(plain) != len(target) && rule.matches(plain) {
			return rule.allow
		}
	}
	return true
}

// matches takes each literal at its first place, which is never worse than a
// later one, so no input makes it go back.
func (r rule) matches(target string) bool {
	rest, ok := strings.CutPrefix(target, r.literals[0])
	for i := 1; ok && i < len(r.literals); i++ {
		if r.anchored && i == len(r.literals)-1 {
			return strings.HasSuffix(rest, r.literals[i])
		}
		_, rest, ok = strings.Cut(rest, r.literals[i])
	}
	return ok && (!r.anchored || rest == "")
}

// normalize gives each octet one spelling. Unreserved characters stand for
// themselves; "*", "$" and what a URL cannot hold are escaped; other reserved
// characters stay as written, since "%2F" is not "/".
func normalize(s string) string {
	const hex = "0123456789ABCDEF"
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		literal := strings.IndexByte(":/?#[]@!&()+,;=", c) >= 0
		if c == '%' && i+2 < len(s) {
			if octet, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, i = byte(octet), i+2
			}
		}
		if literal || unreserved(c) {
			out = append(out, c)
		} else {
			out = append(out, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(out)
}

var queryEscapes = strings.NewReplacer("%3A", ":", "%2F", "/")

// plainQuery unescapes ":" and "/" in a query, where the RFC takes both spellings for one.
func plainQuery(s string) string {
	if i := strings.IndexByte(s, '?'); i >= 0 && strings.Contains(s[i:], "%") {
		return s[:i] + queryEscapes.Replace(s[i:])
	}
	return s
}

func unreserved(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}
