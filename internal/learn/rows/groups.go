package rows

import (
	"slices"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
)

// rowInGroup returns the row inside a repeated element that is a group of items under a
// heading, and not an item. Otherwise it returns that element.
func (f rowFinder) rowInGroup(outer row, places [][]field.Place) row {
	best := outer
	group := page.Scope{Node: outer.node, Rest: f.restOf(outer.node, f.peers(outer.node))}
	for _, found := range places {
		for _, at := range found {
			if !group.Contains(at.Node) {
				continue
			}
			for n := at.Node; n != outer.node && n != outer.node.Parent; n = n.Parent {
				if n.Type != html.ElementNode {
					continue
				}
				inner := f.rowAt(n, places)
				hasMost := inner.held >= 2 && 2*inner.held > outer.held
				if hasMost && f.hasOwnItems(outer.node, n) && (best == outer || inner.held > best.held) {
					best = inner
				}
				if inner.held == 1 && outer.held == 2 && f.isUnderHeading(group, n, places) {
					best = inner
				}
			}
			break
		}
	}
	return best
}

// isUnderHeading reports whether an element with one of two values is an item, and the other value
// is the heading of its group. The element may also be one of an item's tags or authors. But tags
// recur, and a user who wants one author gives the first, below a title that is a link.
func (f rowFinder) isUnderHeading(group page.Scope, n *html.Node, places [][]field.Place) bool {
	var value, heading *html.Node
	for _, found := range places {
		i := slices.IndexFunc(found, func(at field.Place) bool { return group.Contains(at.Node) })
		if i >= 0 && page.Contains(n, found[i].Node) {
			value = found[i].Node
		} else if i >= 0 {
			heading = found[i].Node
		}
	}
	if value == nil || heading == nil || !f.isLinked(value) || !f.isBefore(heading, n) {
		return false
	}
	if f.hasOwnItems(group.Node, n) && !f.isLinked(heading) {
		return true
	}
	const manyInGroup = 6
	peers, groups := f.peers(n), len(f.peers(group.Node))
	if len(peers) < 2*groups || !f.haveOwnTexts(peers) {
		return false
	}
	isFirst := !slices.ContainsFunc(peers, func(peer *html.Node) bool { return group.Contains(peer) && f.isBefore(peer, n) })
	return !isFirst || !f.isLinked(heading) && len(peers) >= manyInGroup*groups
}

// haveOwnTexts reports whether nearly all of some elements differ. Tags and links such as "Data sheet" recur.
func (m *matcher) haveOwnTexts(all []*html.Node) bool {
	var texts []string
	for _, n := range all {
		texts = append(texts, m.page.Squeezed(n))
	}
	return 10*countDifferent(texts) >= 9*len(texts)
}

func (f rowFinder) isLinked(n *html.Node) bool {
	return slices.ContainsFunc(f.page.Anchors(), func(link page.Link) bool { return page.Contains(link.Node, n) })
}

func (f rowFinder) isBefore(a, b *html.Node) bool {
	return len(f.page.TextsBefore(a)) < len(f.page.TextsBefore(b))
}

// hasOwnItems reports whether an element repeats inside a group with other values. The facts
// about one item repeat too, but begin with the same labels in each item.
func (f rowFinder) hasOwnItems(group, n *html.Node) bool {
	const minAlike = 0.7
	peers := f.peers(n)
	var alike int
	for _, peer := range peers {
		if len(f.page.Texts(peer)) > 1 && f.similarity(n, peer) >= minAlike {
			alike++
		}
	}
	return len(peers) >= 2*len(f.peers(group)) && 5*alike >= 4*len(peers) && !f.hasLabels(peers)
}

// hasLabels reports whether elements begin with a few words that recur.
func (f rowFinder) hasLabels(all []*html.Node) bool {
	var firsts []string
	for _, n := range all {
		if texts := f.page.Texts(n); len(texts) > 0 && !f.isNumeric(texts[0]) {
			firsts = append(firsts, f.page.Squeezed(texts[0]))
		}
	}
	return len(firsts) > 0 && 2*countDifferent(firsts) <= len(firsts)
}

func countDifferent(texts []string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(texts))))
}
