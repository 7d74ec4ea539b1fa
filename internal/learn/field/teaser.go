package field

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/lib/lazy"
)

// A teaser is a card or a row that describes another item and links to its page, such as
// the next post or a related product. It may have the example's value by chance, and it has
// a plausible one on every page, so the other pages cannot show that a rule for it is wrong.

// namesOtherItem matches the name of a field that is meant to be read from a teaser.
var namesOtherItem = lazy.Regexp(`(?i)next|prev(?:[^i]|ious|$)|older|newer|related|similar|recommend|[上下]一|相[关關]|推[荐薦]|関連|[前次]の`)

// TeaserOf returns where a teaser that has an example's value leads, or "" if none has it.
func (t Task) TeaserOf(e Example) string {
	for _, n := range Nodes(e.Scope, e.Value) {
		if url := t.teaserAround(e.Scope, n, e.Value); url != "" {
			return url
		}
	}
	return ""
}

// teaserAround returns where the teaser around a value leads, or "". A link to another item
// is itself a fact about this one, so its URL and its text are in no teaser.
func (t Task) teaserAround(s page.Scope, n *html.Node, value any) string {
	if t.IsItem == nil || n == nil || namesOtherItem().MatchString(t.Name) {
		return ""
	}
	card, links := t.nearestItemLinks(s.Page, n)
	if !isAboutOnePage(s.Page, card, links) {
		return ""
	}
	text := page.Squeeze(Display(firstOf(value)))
	isValue := func(link page.Link) bool {
		isText := strings.Contains(s.Page.Squeezed(link.Node), text) && 2*len(text) >= len(s.Page.Squeezed(link.Node))
		return isAround(link.Node, n) && (isText || strings.HasPrefix(text, link.URL))
	}
	isTitle := func(link page.Link) bool {
		return link.Node == card || hasHeading(card, link.Node) || t.isInRow(s.Page, card, link.Node)
	}
	if slices.ContainsFunc(links, isValue) || !slices.ContainsFunc(links, isTitle) {
		return ""
	}
	return links[0].URL
}

// nearestItemLinks returns the smallest element around a node that links to other items, with those links.
func (t Task) nearestItemLinks(p *page.Page, n *html.Node) (*html.Node, []page.Link) {
	for ; n != nil; n = n.Parent {
		if links := t.itemLinks(p)[n]; len(links) > 0 {
			return n, links
		}
	}
	return nil, nil
}

// itemLinks returns, for each node of a page, the links to other items that it has.
func (t Task) itemLinks(p *page.Page) map[*html.Node][]page.Link {
	type key struct{}
	return page.Memo(p, key{}, func() map[*html.Node][]page.Link {
		links := map[*html.Node][]page.Link{}
		for _, link := range p.Anchors() {
			if !t.IsItem(link.URL) || isOwnTitle(p, link.Node) {
				continue
			}
			for n := link.Node; n != nil; n = n.Parent {
				links[n] = append(links[n], link)
			}
		}
		return links
	})
}

// isOwnTitle reports whether a node's text is the page's title, which may link to another URL of the page.
func isOwnTitle(p *page.Page, n *html.Node) bool {
	text, title := p.Squeezed(n), page.Squeeze(p.Title())
	return text != "" && strings.Contains(title, text) && 3*len(text) >= len(title)
}

// isAboutOnePage reports whether an element's links all lead to one page, and it is not the page's own content.
func isAboutOnePage(p *page.Page, card *html.Node, links []page.Link) bool {
	const maxSize = 1200
	if card == nil || len(p.Squeezed(card)) > maxSize || slices.ContainsFunc(links, func(l page.Link) bool { return l.URL != links[0].URL }) {
		return false
	}
	for n := range card.Descendants() {
		isLinked := slices.ContainsFunc(links, func(l page.Link) bool { return isAround(l.Node, n) })
		if n.DataAtom == atom.Body || n.DataAtom == atom.H1 && !isLinked || selector.IsHeading(n) && isOwnTitle(p, n) {
			return false
		}
	}
	return card.DataAtom != atom.Body
}

// hasHeading reports whether a link is in a card's heading, or around it.
func hasHeading(card, link *html.Node) bool {
	for n := range card.Descendants() {
		if selector.IsHeading(n) && isAround(n, link) {
			return true
		}
	}
	return false
}

// isInRow reports whether an element, or a wrapper of it, has a sibling with the same kind of
// link to a third item. Paragraphs and labelled facts have such siblings too, but are no rows.
func (t Task) isInRow(p *page.Page, card, link *html.Node) bool {
	for n := range card.Descendants() {
		if n.DataAtom == atom.Th || n.DataAtom == atom.Dt {
			return false
		}
	}
	links := t.itemLinks(p)
	row := card
	for row.Parent != nil && isAboutOnePage(p, row.Parent, links[row.Parent]) {
		row = row.Parent
	}
	if card.DataAtom == atom.P || card.DataAtom == atom.Td || card.DataAtom == atom.Dd || row.Parent == nil {
		return false
	}
	for sibling := range row.Parent.ChildNodes() {
		isAlike := func(l page.Link) bool { return tagsBetween(sibling, l.Node) == tagsBetween(row, link) }
		if sibling != row && isAboutOnePage(p, sibling, links[sibling]) && slices.ContainsFunc(links[sibling], isAlike) {
			return true
		}
	}
	return false
}

// tagsBetween returns the tags from a node up to an element around it.
func tagsBetween(outer, n *html.Node) (tags string) {
	for ; n != outer.Parent; n = n.Parent {
		tags += n.Data + " "
	}
	return tags
}

// readsTeaser reports whether most of a rule's matches are in teasers. One page is weak
// evidence: the footer of the newest post has its tags, and a link to only one other post.
// A place that the user has pointed at is taken as meant.
func (l *learner) readsTeaser(p *proposal) bool {
	if l.IsItem == nil {
		return false
	}
	var matches, inTeaser int
	for i, res := range p.results {
		if IsEmpty(res.value) {
			continue
		}
		if len(l.scopes[i].Clicked(Display(res.value))) > 0 {
			return false
		}
		matches++
		s, nodes := l.scopes[i], l.nodesRead(p, i)
		if res.node == nil && p.usesLabel() { // its match is a copy
			nodes = withLabel(s, p.rule, res.value)
		}
		if len(nodes) > 0 && !slices.ContainsFunc(nodes, func(n *html.Node) bool { return l.teaserAround(s, n, res.value) == "" }) {
			inTeaser++
		}
	}
	return 2*inTeaser > matches
}

// withLabel returns the first node that has a rule's label and then a value, if there is one.
func withLabel(s page.Scope, r rule.Rule, value any) []*html.Node {
	if r.In != nil {
		r = *r.In
	}
	for _, colon := range []string{":", "：", ""} {
		if nodes := s.Page.Find(s.Node, r.Label+colon+Display(firstOf(value))); len(nodes) > 0 {
			return nodes[:1]
		}
	}
	return nil
}

// firstOf returns the first member of a list, and any other value as it is.
func firstOf(value any) any {
	if list, ok := value.([]any); ok && len(list) > 0 {
		return list[0]
	}
	return value
}

// teasersLast moves the occurrences in teasers to the end, so that many of them do not crowd out the others.
func (l *learner) teasersLast(e Example, all []occurrence) []occurrence {
	var own, others []occurrence
	for _, o := range all {
		if l.teaserAround(e.Scope, o.origin, e.Value) == "" {
			own = append(own, o)
		} else {
			others = append(others, o)
		}
	}
	return append(own, others...)
}

// dropChanceMatches removes the rules that would win only because those for teasers are gone.
// If teasers show that items differ in the value, it is not in a menu, nor a word of the title.
func (r ranking) dropChanceMatches() {
	if !slices.ContainsFunc(r.teasers, func(p *proposal) bool { return !r.isConstant(p) }) {
		return
	}
	r.proposals = slices.DeleteFunc(r.proposals, func(p *proposal) bool {
		return r.titleCuts[p.rule.String()] || r.isConstant(p) && r.readsFixedPart(p)
	})
}
