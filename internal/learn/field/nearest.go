package field

import (
	"strings"

	"github.com/trawl/trawl/internal/learn/embedded"
	"github.com/trawl/trawl/internal/learn/page"
)

// Nearest returns the text in some scopes that is most like a value, or "" if none is like it at all.
func Nearest(value any, scopes ...page.Scope) string {
	want := pairsOf(Display(value))
	var best string
	var highest float64
	try := func(text string) {
		if len(text) > 4*len(Display(value))+maxContext {
			return
		}
		if likeness := want.likeness(pairsOf(text)); likeness > highest {
			best, highest = text, likeness
		}
	}
	for _, s := range scopes {
		eachText(s, try)
	}
	return best
}

// eachText visits a scope's text nodes and their short parents, or its JSON values.
func eachText(s page.Scope, try func(string)) {
	for _, part := range s.Parts() {
		for _, n := range s.Page.Texts(part) {
			try(page.Text(n))
			if s.Contains(n.Parent) && len(s.Page.Squeezed(n.Parent)) < maxContext {
				try(page.Text(n.Parent))
			}
		}
	}
	if s.Node == nil {
		for _, doc := range embedded.Documents(s) {
			for _, leaf := range embedded.Leaves(doc.Value) {
				try(Display(leaf.Value))
			}
		}
	}
}

// pairs counts a text's characters, and its pairs of neighbouring characters.
type pairs map[[2]rune]int

func pairsOf(text string) pairs {
	all := pairs{}
	var last rune
	for _, r := range strings.ToLower(page.Squeeze(text)) {
		all[[2]rune{-1, r}]++
		all[[2]rune{last, r}] += 2
		last = r
	}
	return all
}

// likeness is the share of their pairs that two texts have in common.
func (p pairs) likeness(other pairs) float64 {
	var shared, total int
	for pair, n := range p {
		shared += min(n, other[pair])
		total += n
	}
	for _, n := range other {
		total += n
	}
	return 2 * float64(shared) / float64(max(total, 1))
}
