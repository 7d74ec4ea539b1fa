package pagination

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/weburl"
)

// step is how a link's URL differs from its page's.
type step int

const (
	unrelated   step = iota
	earlierPage      // /page/3 to /page/2, or to /
	somePage         // a page number or a cursor that cannot be compared
	laterPage        // /page/3 to /page/9; ?start=20 to ?start=40
	nextNumber       // /list_3.html to /list_4.html, where the number could also be an id
	nextPage         // /page/3 to /page/4; / to /?page=2
)

var (
	pageParameter   = lazy.Regexp(`(?i)^(p|pg|pn|pp|cp|seite|strona|sayfa|halaman|trang)$|pag(e|ina)|^pg?(no|num)`)
	offsetParameter = lazy.Regexp(`(?i)offset|start|^(ofs|from|skip|first|begin|st|b|o)$`)
	cursorParameter = lazy.Regexp(`(?i)cursor|after|before|token|next|marker|since|until|continue|max.?id|last.?id|updated-max`)
	sizeParameter   = lazy.Regexp(`(?i)size|per.?page|count|limit|total|page_id`)
	pageInPath      = lazy.Regexp(`(?i)(?:(?:^|[/_.,-])(?:page|pagina|seite|strona|sayfa|pg|pn|p)[/_:=-]?|/index)(\d{1,6})(?:\.[a-z]+|/)?$`)
	numberAtEnd     = lazy.Regexp(`^(.*?)(?:/index|/list|/default)?(?:[/_-](\d{1,4}))?(?:\.[a-z]+|/)?$`)
	addedNumber     = lazy.Regexp(`^[?&][\w-]+=\d{1,3}$`)
	digits          = lazy.Regexp(`\d+`)
)

// position is the place in a list that a URL names.
type position struct {
	path     string // without the page number
	number   int
	numbered bool
	offset   bool // the number counts items, not pages
	cursor   string
}

func readPosition(u weburl.URL) position {
	p := position{path: u.Path()}
	if match := pageInPath().FindStringSubmatchIndex(p.path); match != nil {
		p.number, _ = strconv.Atoi(p.path[match[2]:match[3]])
		p.path, p.numbered = p.path[:match[0]], true
	}
	p.path = strings.TrimSuffix(p.path, "/")
	for pair := range strings.FieldsFuncSeq(strings.TrimPrefix(u.Query(), "?"), func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if plain, err := url.QueryUnescape(name); err == nil {
			name = plain
		}
		number, err := strconv.Atoi(value)
		switch {
		case sizeParameter().MatchString(name):
		case err == nil && pageParameter().MatchString(name):
			p.number, p.numbered, p.offset = number, true, false
		case err == nil && offsetParameter().MatchString(name) && (!p.numbered || p.offset):
			p.number, p.numbered, p.offset = max(number, p.number), true, true
		case cursorParameter().MatchString(name):
			p.cursor = value
		}
	}
	return p
}

// samePosition reports whether two URLs have the same page number.
func samePosition(a, b weburl.URL) bool {
	p, q := readPosition(a), readPosition(b)
	return p.numbered && q.numbered && p.number == q.number
}

func compareURLs(page, target weburl.URL) step {
	from, to := readPosition(page), readPosition(target)
	samePath := stem(from.path) == stem(to.path)
	switch {
	case to.cursor != "" && to.cursor != from.cursor && !to.numbered:
		return somePage
	case !to.numbered && from.numbered && samePath && from.number > 1:
		return earlierPage
	case !to.numbered:
		return compareNumbers(page, target)
	case !samePath:
		return somePage
	case from.numbered && to.number < from.number:
		return earlierPage
	case from.numbered && to.number == from.number:
		return compareNumbers(page, target)
	case to.offset:
		return laterPage
	case from.numbered && to.number == from.number+1, !from.numbered && to.number == 2:
		return nextPage
	}
	return laterPage
}

// stem returns a path without its extension and without a name such as "index".
func stem(path string) string {
	match := numberAtEnd().FindStringSubmatch(path)
	if match == nil || match[2] != "" {
		return path
	}
	return match[1]
}

// compareNumbers compares URLs in which no name marks the page number.
func compareNumbers(page, target weburl.URL) step {
	from, to := page.Target(), target.Target()
	if slices.Equal(digits().Split(from, -1), digits().Split(to, -1)) {
		return compareDigits(digits().FindAllString(from, -1), digits().FindAllString(to, -1))
	}
	// The first page usually has no number: /news/ and /news/index_2.html.
	if match := numberAtEnd().FindStringSubmatch(target.Path()); match != nil && (match[2] == "1" || match[2] == "2") {
		if match[1] == stem(page.Path()) || match[1] == strings.TrimSuffix(page.Path(), "/") {
			return nextNumber
		}
	}
	// Or it lacks the parameter, whatever that is called: /log and /log?n=50.
	if added, ok := strings.CutPrefix(to, from); ok && addedNumber().MatchString(added) && !sizeParameter().MatchString(added) {
		return somePage
	}
	return unrelated
}

func compareDigits(from, to []string) step {
	result := unrelated
	for i := range from {
		if from[i] == to[i] {
			continue
		}
		before, _ := strconv.Atoi(from[i])
		after, _ := strconv.Atoi(to[i])
		// A large number is an id or a date.
		if result != unrelated || after != before+1 || after > 999 {
			return unrelated
		}
		result = nextNumber
	}
	return result
}

func looksLikeURL(ref string) bool { return strings.ContainsAny(ref, "/?") }
