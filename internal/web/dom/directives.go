package dom

import "strings"

// SaysNoFollow reports whether a robots <meta> or an X-Robots-Tag header forbids trawl
// to follow links. A crawler's name and a colon limit the directives after them to that
// crawler, as in "noarchive, otherbot: noindex, nofollow".
func SaysNoFollow(directives string) bool {
	applies := true
	for item := range strings.FieldsFuncSeq(strings.ToLower(directives), func(r rune) bool { return r == ',' || r == ';' }) {
		words := strings.Fields(strings.ReplaceAll(item, ":", " : "))
		for i := 0; i < len(words); i++ {
			word := words[i]
			hasColon := i+1 < len(words) && words[i+1] == ":"
			switch {
			case word == "nofollow", word == "none":
				if applies {
					return true
				}
			case takesValue(word):
				i++ // past the value, which may be "none"
				if hasColon {
					i++
				}
			case hasColon && namesCrawler(word):
				applies = word == "trawl" || word == "robots" || word == "all" || word == "*"
			}
		}
	}
	return false
}

func takesValue(directive string) bool {
	return strings.HasPrefix(directive, "max-") || directive == "unavailable_after" || directive == "unavailable-after"
}

// namesCrawler tells a crawler's name from the other words that come before a colon:
// a directive, or a part of a time such as "15:00" or "2030-01-02t15:00".
func namesCrawler(word string) bool {
	switch word {
	case "index", "noindex", "follow", "noarchive", "nosnippet", ":":
		return false
	}
	return strings.Trim(word, "0123456789-+.tz") != "" && !strings.HasPrefix(word, "gmt") && !strings.HasPrefix(word, "utc")
}

// RefreshTarget returns the URL in a Refresh header, or "".
func RefreshTarget(value string) string { return string(refreshTarget([]byte(value))) }
