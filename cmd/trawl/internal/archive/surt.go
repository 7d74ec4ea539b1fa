package archive

import (
	"fmt"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/web/weburl"
)

var (
	wwwLabel = regexp.MustCompile(`^www\d*\.`)
	// The session IDs that replay tools ignore, in the order in which they look for them.
	pathSessions = []*regexp.Regexp{
		regexp.MustCompile(`^(.*/)\((?:[a-z]\([a-z\d]{24}\))+\)/([^?]+\.aspx.*)$`),
		regexp.MustCompile(`^(.*/)\([a-z\d]{24}\)/([^?]+\.aspx.*)$`),
	}
	querySessions = []*regexp.Regexp{
		queryParameter(`jsessionid=[a-z\d]{32}`), queryParameter(`phpsessid=[a-z\d]{32}`), queryParameter(`sid=[a-z\d]{32}`),
		queryParameter(`aspsessionid[a-z]{8}=[a-z]{24}`), queryParameter(`cfid=[^&]+&cftoken=[^&]+`),
	}
)

func queryParameter(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`^(.*)` + pattern + `(?:&(.*))?$`)
}

// surt returns a URL's key in a CDXJ index: "com,example)/a?b=1&c=2". A replay tool
// finds a page only if it works out the same key, so this follows the Internet
// Archive's rules to the letter.
func surt(url string) string {
	u, _ := weburl.Parse(url)
	host, port, err := net.SplitHostPort(u.Host())
	if err != nil {
		host = u.Host()
	} else {
		port = ":" + port
	}
	labels := strings.Split(wwwLabel.ReplaceAllString(strings.Trim(host, ".[]"), ""), ".")
	slices.Reverse(labels)

	target := strings.ToLower(escapeMinimally(path.Clean("/" + unescapeFully(u.Path()))))
	target = removeAll(pathSessions, target)
	query := strings.ToLower(escapeMinimally(unescapeFully(strings.TrimPrefix(u.Query(), "?"))))
	if query = removeAll(querySessions, query); query != "" {
		target += "?" + sortParameters(query)
	}
	return strings.Join(labels, ",") + port + ")" + target
}

// removeAll keeps, of each pattern that matches, what its two groups match.
func removeAll(patterns []*regexp.Regexp, text string) string {
	for _, pattern := range patterns {
		text = pattern.ReplaceAllString(text, "$1$2")
	}
	return text
}

// sortParameters sorts by name and then by value, so a=1 comes before a-b=1.
func sortParameters(query string) string {
	parameters := strings.Split(query, "&")
	slices.SortFunc(parameters, func(a, b string) int {
		return slices.Compare(strings.SplitN(a, "=", 2), strings.SplitN(b, "=", 2))
	})
	return strings.Join(parameters, "&")
}

// unescapeFully decodes percent escapes until none is left: %252F gives a slash.
func unescapeFully(text string) string {
	out := make([]byte, 0, len(text))
	for i := range len(text) {
		out = append(out, text[i])
		for n := len(out); n >= 3 && out[n-3] == '%'; n = len(out) {
			b, err := strconv.ParseUint(string(out[n-2:]), 16, 8)
			if err != nil {
				break
			}
			out = append(out[:n-3], byte(b))
		}
	}
	return string(out)
}

func escapeMinimally(text string) string {
	var out []byte
	for _, b := range []byte(text) {
		if b <= ' ' || b > '~' || b == '#' || b == '%' {
			out = fmt.Appendf(out, "%%%02x", b)
		} else {
			out = append(out, b)
		}
	}
	return string(out)
}
