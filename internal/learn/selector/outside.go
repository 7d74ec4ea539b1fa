package selector

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
)

// PlacesOutside is [Places] for a node that is outside a row, such as the heading of its group or its page.
func PlacesOutside(row page.Scope, n *html.Node, h Hints) (all []Place) {
	for i, xpath := range HeadingPaths(row.Node, n) {
		all = append(all, Place{rule.Rule{XPath: xpath}, costBareTag + costPosition*float64(i)})
	}
	for _, place := range Places(row.Page.Whole(), n, h) {
		if place.Rule.In == nil {
			place.Rule.In = &rule.Rule{Page: "body"}
			all = append(all, place)
		}
	}
	return all
}

// HeadingPaths returns XPaths from a row to the nearest earlier element like the one that holds n.
// The first is for rows of one depth. Later ones are for nested rows, or read all of that element.
func HeadingPaths(row, n *html.Node) []string {
	if n.Type == html.TextNode {
		n = n.Parent
	}
	parent := page.CommonAncestor(row, n)
	if parent == row || parent == n {
		return nil
	}
	heading := page.ChildToward(parent, n)
	sibling := "/preceding-sibling::" + heading.Data
	if name := MeaningfulName(heading); slices.Contains(strings.Fields(page.Attr(heading, "class")), name) {
		sibling += `[contains(@class,"` + name + `")]`
	} else if heading.Data == page.ChildToward(parent, row).Data && heading != n {
		sibling += "[.//" + n.Data + "]" // as a table's row with a <th>
	}
	sibling += "[1]"
	paths := []string{"." + strings.Repeat("/..", depthBelow(parent, row)-1) + sibling}
	if list := page.ChildToward(parent, row); list.DataAtom == atom.Ul || list.DataAtom == atom.Ol {
		paths = append(paths, "./ancestor::"+list.Data+sibling)
	}
	if heading == n {
		return paths
	}
	var inner []string
	for _, path := range paths {
		inner = append(inner, path+"//"+n.Data)
	}
	return append(inner, paths...)
}
