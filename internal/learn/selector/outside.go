package selector

import (
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
)

// PlacesOutside is [Places] for a node that is outside a row, such as the heading of its group or its page.
func PlacesOutside(row page.Scope, n *html.Node, h Hints) (all []Place) {
	if xpath := HeadingPath(row.Node, n); xpath != "" {
		all = append(all, Place{rule.Rule{XPath: xpath}, costBareTag})
	}
	for _, place := range Places(row.Page.Whole(), n, h) {
		if place.Rule.In == nil {
			place.Rule.In = &rule.Rule{Page: "body"}
			all = append(all, place)
		}
	}
	return all
}

// HeadingPath returns the XPath from a row to the nearest earlier element like the one that holds n, or "".
func HeadingPath(row, n *html.Node) string {
	if n.Type == html.TextNode {
		n = n.Parent
	}
	parent := page.CommonAncestor(row, n)
	if parent == row || parent == n {
		return ""
	}
	heading := page.ChildToward(parent, n)
	steps := []string{"."}
	for a := row; a.Parent != parent; a = a.Parent {
		steps = append(steps, "..")
	}
	sibling := "preceding-sibling::" + heading.Data
	if name := MeaningfulName(heading); slices.Contains(strings.Fields(page.Attr(heading, "class")), name) {
		sibling += `[contains(@class,"` + name + `")]`
	} else if heading.Data == page.ChildToward(parent, row).Data && heading != n {
		sibling += "[.//" + n.Data + "]" // as a table's row with a <th>
	}
	steps = append(steps, sibling+"[1]")
	if heading != n {
		steps = append(steps, "/"+n.Data)
	}
	return strings.Join(steps, "/")
}
