package robots

import (
	"bytes"
	"io"
	"iter"
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/web/charset"
)

// records yields the key and value of each line that has a known key.
func records(file []byte) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for line := range bytes.FieldsFuncSeq(text(file), func(r rune) bool { return r == '\r' || r == '\n' }) {
			if key, value := record(string(line)); key != "" && !yield(key, value) {
				return
			}
		}
	}
}

// text returns the whole lines within MaxSize. Only UTF-16 is decoded: in any other
// encoding, a rule's bytes are the bytes of the URLs that it means.
func text(file []byte) []byte {
	cut := len(file) > MaxSize
	file = file[:min(len(file), MaxSize)]
	if isUTF16(file) {
		file, _ = io.ReadAll(charset.NewReader(bytes.NewReader(file))) // memory gives no errors
	}
	if cut { // a rule that is cut short would say something else
		file = file[:bytes.LastIndexAny(file, "\r\n")+1]
	}
	for _, b := range []byte("\xEF\xBB\xBF") { // also a part of a byte order mark
		file = bytes.TrimPrefix(file, []byte{b})
	}
	return file
}

func isUTF16(file []byte) bool {
	start := string(file[:min(len(file), 2)])
	return start == "\xFF\xFE" || start == "\xFE\xFF" || strings.Contains(start, "\x00")
}

func record(line string) (key, value string) {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	// The key ends at a colon, or at a space as in "Disallow /private".
	if end := strings.IndexAny(line, ":："); end >= 0 {
		if key = knownKey(line[:end]); key != "" {
			value = strings.TrimPrefix(line[end:], ":")
			return key, strings.TrimSpace(strings.TrimPrefix(value, "："))
		}
	}
	if words := strings.Fields(line); len(words) == 2 {
		return knownKey(words[0]), words[1]
	}
	return "", ""
}

// knownKey returns the standard spelling of a key, or "". The misspellings include all
// that Google's parser lists.
func knownKey(written string) string {
	letters := strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, written)
	switch letters {
	case "useragent", "useragents", "usersagent", "useragnet":
		return "user-agent"
	case "allow", "allows", "allowed":
		return "allow"
	case "disallow", "disallows", "disallowed", "dissallow", "dissalow", "disalow", "diasllow", "disallaw", "desallow", "disllow", "diallow", "dsallow":
		return "disallow"
	case "crawldelay":
		return "crawl-delay"
	case "sitemap", "sitemaps":
		return "sitemap"
	}
	return ""
}
