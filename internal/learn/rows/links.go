package rows

import (
	"cmp"
	"math"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/web/dom"
)

// A Group is the links of a page that have the same role, such as the titles in a list.
type Group struct {
	// URLs are where they lead, in order and without repeats.
	URLs []string
	// Weight is higher for many links, for long texts, and for links in the page's content.
	Weight float64
	// InContent is false for a menu, a sidebar or a footer.
	InContent bool

	matcher *matcher
	link    *html.Node
}

// Groups returns a page's groups of links, the heaviest first.
func Groups(p *page.Page) (all []Group) {
	const maxGroups = 300
	m := newMatcher(p)
	urls := p.AnchorURLs()
	done := map[*html.Node]bool{}
	for _, link := range p.Anchors() {
		if done[link.Node] || len(all) == maxGroups {
			continue
		}
		g := Group{matcher: m, link: link.Node, InContent: selector.RegionCost(p, link.Node) == 0}
		seen := map[string]bool{"": true}
		var text int
		for _, peer := range m.reachedLike(link.Node) {
			done[peer] = true
			if !seen[urls[peer]] {
				seen[urls[peer]] = true
				g.URLs = append(g.URLs, urls[peer])
				text += min(len(p.Squeezed(peer)), 40)
			}
		}
		g.dropPager()
		g.Weight = float64(len(g.URLs)) * math.Sqrt(4+float64(text)/float64(len(g.URLs)))
		if !g.InContent {
			g.Weight /= 8
		}
		all = append(all, g)
	}
	slices.SortStableFunc(all, func(a, b Group) int { return cmp.Compare(b.Weight, a.Weight) })
	return all
}

// HasTitles reports whether a group has several links with words, where a pager has numbers.
func (g Group) HasTitles() bool {
	const minLinks = 5
	links := slices.Clone(g.matcher.reachedLike(g.link))
	isNumber := func(link *html.Node) bool {
		return number.MatchString(g.matcher.page.Squeezed(link)) && len(g.matcher.page.Squeezed(link)) < 10
	}
	worded := slices.DeleteFunc(links, isNumber)
	return len(worded) >= minLinks && len(g.URLs) >= minLinks && 2*len(worded) > len(g.URLs)
}

// Rule returns the source of a follow rule for the group's links. others are more pages
// of the same kind, on which it should match too.
func (g Group) Rule(others ...*page.Page) rule.Rule {
	urls := g.matcher.page.AnchorURLs()
	wanted := map[string]bool{}
	for _, u := range g.URLs {
		wanted[u] = true
	}
	css := selectorFinder{g.matcher}.bestSelector(g.link, others, func(matches []dom.Node) (right, wrong float64) {
		seen := map[string]bool{"": true}
		for _, match := range matches {
			u := urls[match.Unwrap()]
			switch {
			case u == "" && g.leadsHome(match.Unwrap()):
				wrong++
			case seen[u]:
			case wanted[u]:
				right++
			default:
				wrong++
			}
			seen[u] = true
		}
		// One wrong link is a wrong item, however long the list is.
		return right / float64(len(wanted)), min(wrong, 1)*0.1 + 0.9*wrong/max(right+wrong, 1)
	})
	if lead, ok := g.lead(); ok && css != "" && !wanted[lead.URLs[0]] {
		if own := lead.Rule().CSS; own != "" {
			css += ", " + own
		}
	}
	return rule.Rule{CSS: css}
}

// leadsHome reports whether a link to its own page has another role than the group's, as the
// site's name has above a list. On the next page of that list, it would be followed.
func (g Group) leadsHome(link *html.Node) bool {
	ref := page.Attr(link, "href")
	target, _ := g.matcher.page.Resolve(ref) // a bad link leads nowhere
	return ref != "" && ref[0] != '#' && target == g.matcher.page.URL && !slices.Contains(g.matcher.reachedLike(g.link), link)
}

// lead returns the group's kind of link in the lead article of its list, if there is one.
func (g Group) lead() (Group, bool) {
	articles := g.matcher.withLead()
	if len(articles) == 0 || !page.Contains(articles[1], g.link) {
		return Group{}, false
	}
	for _, link := range g.matcher.page.Anchors() {
		if page.Contains(articles[0], link.Node) && SameForm(link.URL, g.URLs[0]) {
			return Group{URLs: []string{link.URL}, matcher: g.matcher, link: link.Node}, true
		}
	}
	return Group{}, false
}

var section = regexp.MustCompile(`^/[A-Za-z_-]+/|[?&][A-Za-z_]+=`)

// sectionOf returns the part of a link that says what kind of page it leads to, such as
// "/product/" or "?id=", or "" if it has none.
func sectionOf(ref string) string {
	u, err := url.Parse(ref)
	if err != nil {
		return ""
	}
	return section.FindString(strings.TrimSuffix(u.EscapedPath(), "/") + "?" + u.RawQuery)
}

var number = regexp.MustCompile(`\d+`)

// SameForm reports whether two URLs may be pages of one kind: they have the same host,
// depth, extension and parameters, and few folders that differ in more than numbers.
func SameForm(a, b string) bool {
	x, errA := url.Parse(a)
	y, errB := url.Parse(b)
	if errA != nil || errB != nil || x.Host != y.Host || extension(x.Path) != extension(y.Path) || len(x.Query()) != len(y.Query()) {
		return false
	}
	if !hasParametersOf(x, y) {
		return false
	}
	parts := func(u *url.URL) []string {
		return strings.Split(number.ReplaceAllString(strings.Trim(u.Path, "/"), "0"), "/")
	}
	xs, ys := parts(x), parts(y)
	if len(xs) != len(ys) {
		return false
	}
	if x.RawQuery != "" || (xs[0] == "") != (ys[0] == "") {
		return slices.Equal(xs, ys)
	}
	var different int
	for i := range xs {
		if xs[i] != ys[i] {
			different++
		}
	}
	return different <= max(1, len(xs)-1) && (len(xs) < 2 || xs[0] == ys[0] || xs[len(xs)-1] == ys[len(ys)-1])
}

// hasParametersOf reports whether each of a URL's parameters is also one of another's.
func hasParametersOf(u, other *url.URL) bool {
	others := other.Query()
	for name := range u.Query() {
		if !others.Has(name) {
			return false
		}
	}
	return true
}

func extension(p string) string {
	if ext := path.Ext(p); len(ext) <= len(".shtml") && !number.MatchString(ext) {
		return ext
	}
	return ""
}
