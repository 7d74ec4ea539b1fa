// Package selector proposes selectors for a node. Each has a cost, which is low for labels,
// ids and meaningful classes, and high for positions and generated names.
package selector

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
)

// maxAnchorDistance is how many levels above an element a name may be.
const maxAnchorDistance = 12

// costRow is the cost of a row as the anchor of a selector inside it.
const costRow = 0.8

// A Path is a CSS selector that matches an element, and perhaps others.
type Path struct {
	CSS  string
	Cost float64
}

// cheapest returns up to n different paths, in the order of their cost.
func cheapest(all []Path, n int) []Path {
	slices.SortStableFunc(all, func(a, b Path) int { return cmp.Or(cmp.Compare(a.Cost, b.Cost), len(a.CSS)-len(b.CSS)) })
	seen := map[string]bool{}
	all = slices.DeleteFunc(all, func(p Path) bool {
		repeated := seen[p.CSS]
		seen[p.CSS] = true
		return repeated
	})
	return all[:min(n, len(all))]
}

// Paths returns selectors that match an element from a scope, cheapest first. The scope is
// the document, an ancestor, or an earlier sibling of one. One of them matches nothing else.
func Paths(n, scope *html.Node, h Hints) []Path {
	if !page.Contains(scope, n) {
		return siblingPaths(n, scope, h)
	}
	own := h.names(n)
	all := slices.Clone(own)
	all = append(all, afterNeighbour(n, h)...)
	all = append(all, byIcon(n)...)
	down := descent{}.above(n, own)
	distance := 0
	for a := n.Parent; a != scope; a = a.Parent {
		names := h.names(a)
		if distance++; distance <= maxAnchorDistance {
			for _, anchor := range slices.Concat(names[:min(2, len(names))], afterNeighbour(a, h)) {
				all = append(all, down.from(anchor, own, distance)...)
			}
		}
		down = down.above(a, names)
	}
	if scope.Type == html.DocumentNode {
		all = append(all, Path{strings.TrimPrefix(down.exact.CSS, " > "), down.exact.Cost + costBareTag})
	} else {
		for _, p := range down.from(Path{"", costRow}, own, distance) {
			all = append(all, Path{strings.TrimSpace(p.CSS), p.Cost})
		}
	}
	return cheapest(all, len(all))
}

// A descent has the ways down from an ancestor to an element.
type descent struct {
	loose Path // by children, without positions
	exact Path // by children, with a position wherever a sibling could match
	// skipping has one positional step, and then any descendant of the right name.
	skipping []Path
	last     []Path // the element's names
}

// above returns the descent that begins one level higher, with n as its first step.
func (d descent) above(n *html.Node, names []Path) descent {
	step := Path{tagOf(n), 0.15}
	if best := names[0]; best.Cost < costLayoutName && best.CSS != step.CSS {
		step = Path{best.CSS, 0.1}
	}
	exact := step
	if position, ok := positionOf(n); ok && !isOnlySibling(n, step.CSS) {
		exact = position
	}
	next := descent{
		loose:    Path{" > " + step.CSS + d.loose.CSS, step.Cost + d.loose.Cost},
		exact:    Path{" > " + exact.CSS + d.exact.CSS, exact.Cost + d.exact.Cost},
		skipping: d.skipping,
		last:     d.last,
	}
	if d.last == nil {
		next.last = names
		if exact != step {
			next.skipping = []Path{exact}
		}
	} else if exact != step {
		next.skipping = append(slices.Clip(d.skipping), Path{exact.CSS + " " + d.last[0].CSS, exact.Cost + tailCost(d.last[0])})
	}
	return next
}

// from returns the paths that begin at an anchor.
func (d descent) from(anchor Path, own []Path, distance int) (all []Path) {
	base := anchor.Cost + 0.04*float64(distance)
	for i, name := range own {
		if i < 2 || !strings.ContainsAny(name.CSS, ".#[") {
			all = append(all, Path{anchor.CSS + " " + name.CSS, base + tailCost(name)})
		}
	}
	for _, tail := range []Path{d.loose, d.exact} {
		all = append(all, Path{anchor.CSS + tail.CSS, base + 0.45 + tail.Cost})
	}
	for _, tail := range d.skipping {
		all = append(all, Path{anchor.CSS + " " + tail.CSS, base + 0.5 + tail.Cost})
	}
	return all
}

// tailCost is the cost of a name below an anchor, which has done most of the selecting.
func tailCost(name Path) float64 {
	if name.Cost > costBareTag {
		return name.Cost - 1.5
	}
	return 0.15 + 0.15*name.Cost
}

// positionOf selects an element by its place among siblings of its tag, if it has any.
func positionOf(n *html.Node) (Path, bool) {
	index, count := indexOf(n)
	cost := costPosition + 0.08*float64(min(index, 10))
	if index == 1 {
		cost = costPosition / 2
	}
	if tagOf(n) == "*" {
		index = 1
		for s := page.PreviousElement(n); s != nil; s = page.PreviousElement(s) {
			index++
		}
		return Path{":nth-child(" + strconv.Itoa(index) + ")", cost}, true
	}
	return Path{n.Data + ":nth-of-type(" + strconv.Itoa(index) + ")", cost}, count > 1
}

// indexOf returns an element's place, from 1, among the siblings of its tag, and their number.
func indexOf(n *html.Node) (index, count int) {
	for s := range n.Parent.ChildNodes() {
		if s.Type == html.ElementNode && s.Data == n.Data {
			count++
		}
		if s == n {
			index = count
		}
	}
	return index, count
}

// isOnlySibling reports whether a name from [Hints.names] is sure to tell an element from its siblings.
func isOnlySibling(n *html.Node, name string) bool {
	if strings.HasPrefix(name, "#") {
		return true
	}
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 || strings.Contains(name, "[") {
		return false
	}
	for s := range n.Parent.ChildNodes() {
		if s != n && slices.Contains(strings.Fields(page.Attr(s, "class")), name[dot+1:]) {
			return false
		}
	}
	return true
}

// afterNeighbour selects an element by the name of the one before it.
func afterNeighbour(n *html.Node, h Hints) []Path {
	before := page.PreviousElement(n)
	if before == nil {
		return nil
	}
	name := h.names(before)[0]
	if name.Cost >= costLayoutName {
		return nil
	}
	return []Path{{name.CSS + " + " + tagOf(n), name.Cost + 1}}
}

// siblingPaths is Paths for an element in a later sibling of the scope.
func siblingPaths(n, scope *html.Node, h Hints) []Path {
	part := page.ChildToward(scope.Parent, n)
	var hops []string
	for s := scope; s != part; {
		s = page.NextElement(s)
		hops = append(hops, "+ "+tagOf(s))
	}
	lead := strings.Join(hops, " ")
	if part == n {
		return []Path{{lead, 0.8}}
	}
	all := Paths(n, part, h)
	for i, p := range all {
		all[i] = Path{lead + " " + p.CSS, p.Cost + 0.5}
	}
	return all
}
