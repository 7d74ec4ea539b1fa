package field

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/datelabel"
)

// A post that was never edited has the same date of publication and of update, so its
// example fits both. The field's name then decides.

// costOtherDate is for a rule that may read the kind of date that the field is not for. The right
// kind is often only in a page's metadata, whose rules cost much more.
const costOtherDate = 6.0

type dateKind int

const (
	unknownDate dateKind = iota
	published
	updated
)

// A DateFit says whether a rule reads the kind of date that its field is for.
type DateFit int

const (
	// UnmarkedDate is for a date whose kind the page does not name, and for any other value.
	UnmarkedDate DateFit = iota
	// WantedDate is for a date that the page marks as the field's kind.
	WantedDate
	// OtherDate is for a date that the page marks as the other kind.
	OtherDate
)

// MayBeDate reports whether a value is short, and has a year and another number.
func MayBeDate(value any) bool {
	const maxSize = 64
	text := Display(value)
	return len(text) <= maxSize && year().MatchString(text) && twoNumbers().MatchString(text)
}

var (
	year       = lazy.Regexp(`(?:^|\D)(?:19|20)\d\d(?:\D|$)`)
	twoNumbers = lazy.Regexp(`\d\D+\d`)
)

// IsForUpdate reports whether a field's name asks for the date of update. Any other date field
// is for the date of publication.
func IsForUpdate(name string) bool { return kindNamed(name) == updated }

// NamesDateKind reports whether a field's name says which kind of date it is for.
func NamesDateKind(name string) bool { return kindNamed(name) != unknownDate }

// kindNamed returns the kind of date that a text names. One that names both says nothing.
func kindNamed(text string) dateKind {
	switch isPublished, isUpdated := datelabel.NamesPublication(text), datelabel.NamesUpdate(text); {
	case isPublished == isUpdated:
		return unknownDate
	case isUpdated:
		return updated
	}
	return published
}

// preferDateKind raises the cost of the rules for the other kind of date, if the examples fit
// both kinds. A date without a mark is most likely that of publication.
func (r ranking) preferDateKind(j *judge) {
	wanted := published
	if IsForUpdate(r.Name) {
		wanted = updated
	}
	var hasWanted bool
	cost := costOtherDate
	for _, p := range r.proposals {
		switch j.dateKindOf(p) {
		case unknownDate:
		case wanted:
			p.dateFit = WantedDate
			isOfSite := len(r.unknown) > 0 && r.isConstant(p) // as "last updated" in a footer is
			if p.isUTCDay {
				cost = costOtherDate + costUTCDay // a day off is better than the other kind
			}
			hasWanted = hasWanted || !isOfSite && !slices.Contains(p.right, false)
		default:
			p.dateFit = OtherDate
		}
	}
	if !hasWanted {
		return
	}
	for _, p := range r.proposals {
		if p.dateFit == OtherDate || p.dateFit == UnmarkedDate && wanted == updated {
			p.cost += cost
		}
	}
}

// dateKindOf returns the kind of date that a rule reads, by the rule itself, the elements
// around its match, or its label. Themes mark an update as published too, but not the reverse.
func (j *judge) dateKindOf(p *proposal) dateKind {
	example := slices.Index(p.right, true)
	res, on := p.results[example], j.scopes[example].Page
	if !MayBeDate(res.value) {
		return unknownDate
	}
	if res.node == nil {
		return kindNamed(p.rule.String())
	}
	own := p.rule
	own.CSS = own.CSS[strings.LastIndex(own.CSS, " + ")+1:] // an earlier sibling may be the other date
	kind := kindNamed(own.String())
	texts := namesAround(on, res.node)
	if around := j.surroundingsOf(p, example); !math.IsInf(around.labelCost, 1) {
		texts = append(texts, around.label)
	}
	isOneDate := holdsOneDate(on, res.node)
	if isOneDate {
		texts = append(texts, page.Text(res.node)) // such as "Updated May 4, 2026"
	}
	for _, text := range texts {
		kind = max(kind, kindNamed(text))
	}
	if kind == unknownDate && isOneDate {
		kind = kindNamed(namesWithin(res.node))
	}
	return cmp.Or(kind, kindNamed(p.rule.String()))
}

// holdsOneDate reports whether a node has one date and little other text.
func holdsOneDate(p *page.Page, n *html.Node) bool {
	const maxSize = 100
	return len(p.Squeezed(n)) <= maxSize && len(year().FindAllString(page.Text(n), 2)) == 1
}

// namesWithin returns the names of a node's attributes, such as data-updated, and the
// attributes of the elements in it that hold its date.
func namesWithin(n *html.Node) string {
	var names []string
	for _, a := range n.Attr {
		names = append(names, a.Key)
	}
	for inner := range n.Descendants() {
		if !year().MatchString(page.Text(inner)) {
			continue
		}
		for _, a := range inner.Attr {
			names = append(names, a.Key, a.Val)
		}
	}
	return strings.Join(names, " ")
}

// namesAround returns the attributes of a node and of the small elements around it.
func namesAround(p *page.Page, n *html.Node) (names []string) {
	const maxSize = 48
	for ; n != nil && len(p.Squeezed(n)) <= maxSize; n = n.Parent {
		for _, a := range n.Attr {
			names = append(names, a.Val)
		}
	}
	return names
}
