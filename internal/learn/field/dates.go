package field

import (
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

// costOtherDate is for a rule that reads the kind of date that the field is not for.
const costOtherDate = 3.0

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

// MayBeDate reports whether a value has a year.
func MayBeDate(value any) bool { return year().MatchString(Display(value)) }

var year = lazy.Regexp(`(?:^|\D)(?:19|20)\d\d(?:\D|$)`)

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
// both kinds. A field is for the date of publication unless its name says otherwise.
func (r ranking) preferDateKind(j *judge) {
	wanted := published
	if kindNamed(r.Name) == updated {
		wanted = updated
	}
	var others []*proposal
	var hasWanted bool
	for _, p := range r.proposals {
		switch j.dateKindOf(p) {
		case unknownDate:
		case wanted:
			p.dateFit = WantedDate
			hasWanted = hasWanted || !slices.Contains(p.right, false)
		default:
			p.dateFit = OtherDate
			others = append(others, p)
		}
	}
	if !hasWanted {
		return
	}
	for _, p := range others {
		p.cost += costOtherDate
	}
}

// dateKindOf returns the kind of date that a rule reads, by the rule itself, the elements
// around its match, or its label. Themes mark an update as published too, but not the reverse.
func (j *judge) dateKindOf(p *proposal) dateKind {
	example := slices.Index(p.right, true)
	res := p.results[example]
	if !MayBeDate(res.value) {
		return unknownDate
	}
	texts := []string{p.rule.String()}
	if res.node != nil {
		texts = append(texts, namesAround(j.scopes[example].Page, res.node)...)
		if around := j.surroundingsOf(p, example); !math.IsInf(around.labelCost, 1) {
			texts = append(texts, around.label)
		}
	}
	kind := unknownDate
	for _, text := range texts {
		kind = max(kind, kindNamed(text))
	}
	if kind == unknownDate && res.node != nil {
		return kindNamed(attributeNames(res.node)) // such as data-updated
	}
	return kind
}

func attributeNames(n *html.Node) string {
	names := make([]string, len(n.Attr))
	for i, a := range n.Attr {
		names[i] = a.Key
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
