package field

import (
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
)

const costFromEnd = 0.5

var lastPosition = regexp.MustCompile(`:nth-of-type\(\d+\)$`)

// proposeFromEnd proposes rules that count siblings from the end, if an optional element comes
// before the value. That needs evidence, since the value itself may be the optional one: an example
// that no rule fits, or a former price in the value's place.
func (l *learner) proposeFromEnd() {
	const maxTried = 12
	isSolved := slices.ContainsFunc(l.proposals, func(p *proposal) bool { return count(p.right) == len(p.right) })
	var tried int
	for _, p := range l.proposals {
		example := slices.Index(p.right, true)
		if example < 0 || p.rule.CSS == "" || p.rule.All || tried == maxTried {
			continue
		}
		n := p.results[example].node
		if n == nil || n.Type != html.ElementNode || isSolved && !l.readsFormerPrice(p, example) {
			continue
		}
		tried++
		other := &proposal{rule: p.rule, cost: p.cost + costFromEnd, source: p.source, origin: p.origin}
		other.rule.CSS = lastPosition.ReplaceAllString(p.rule.CSS, "") + positionFromEnd(n)
		l.evaluate(other, len(l.Examples))
		if count(other.right) == len(other.right) {
			l.keep(other)
		}
	}
}

// readsFormerPrice reports whether a proposal reads a former price somewhere, although an example is none.
func (l *learner) readsFormerPrice(p *proposal, example int) bool {
	for i := range l.scopes {
		if l.isFormerIn(p, i) {
			return !l.isFormerIn(p, example)
		}
	}
	return false
}

func (l *learner) isFormerIn(p *proposal, scope int) bool {
	n := p.results[scope].node
	return n != nil && isFormer(l.scopes[scope].Page, n)
}

func positionFromEnd(n *html.Node) string {
	position := 1
	for s := page.NextElement(n); s != nil; s = page.NextElement(s) {
		if s.Data == n.Data {
			position++
		}
	}
	if position == 1 {
		return ":last-of-type"
	}
	return ":nth-last-of-type(" + strconv.Itoa(position) + ")"
}

// mayBeShifted reports whether a rule takes an element by its position, among another number of siblings than in each example.
func (p *proposal) mayBeShifted(scope int) bool {
	n := p.results[scope].node
	takesFirst := slices.ContainsFunc(p.results, func(res result) bool { return res.others > 0 })
	if n == nil || n.Type != html.ElementNode || p.rule.CSS == "" || !takesFirst && !lastPosition.MatchString(p.rule.CSS) {
		return false
	}
	for i, right := range p.right {
		if example := p.results[i].node; right && example != nil && positionFromEnd(example) == positionFromEnd(n) {
			return false
		}
	}
	return true
}
