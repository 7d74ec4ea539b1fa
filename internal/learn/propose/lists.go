package propose

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
)

// joinLists makes one cell of the links that share a place, if rows differ in how many
// they have there, as posts do in their tags.
func joinLists(rows [][]cell) {
	isList := listPlaces(rows)
	for i, cells := range rows {
		var joined []cell
		for _, c := range cells {
			if !isList[c.place] {
				joined = append(joined, c)
				continue
			}
			at := slices.IndexFunc(joined, func(other cell) bool { return other.place == c.place })
			if at < 0 {
				at, joined = len(joined), append(joined, cell{place: c.place, node: c.node, link: c.link})
			}
			joined[at].list = append(joined[at].list, c.text)
		}
		for at, c := range joined {
			if c.list != nil {
				joined[at].text = field.Display(c.list)
			}
		}
		rows[i] = joined
	}
}

func listPlaces(rows [][]cell) map[string]bool {
	firstCount, isList := map[string]int{}, map[string]bool{}
	for _, cells := range rows {
		counts := map[string]int{}
		for _, c := range cells {
			if c.link != nil {
				counts[c.place]++
			}
		}
		for place, n := range counts {
			if firstCount[place] == 0 {
				firstCount[place] = n
			}
			isList[place] = isList[place] || n != firstCount[place]
		}
	}
	return isList
}

// linkAround returns the link whose text a node is, or nil. The link may add a sign such as "#".
func linkAround(n *html.Node) *html.Node {
	const maxLevels, maxAdded = 4, 2
	for a, levels := n, 0; a != nil && levels < maxLevels; a, levels = a.Parent, levels+1 {
		if a.DataAtom == atom.A && len(page.Text(a)) <= len(page.Text(n))+maxAdded {
			return a
		}
	}
	return nil
}
