package pagination

import (
	"slices"
	"strconv"

	"golang.org/x/net/html"
	"golang.org/x/text/unicode/norm"

	"github.com/trawl/trawl/internal/lib/lazy"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/weburl"
)

// pager is a row of page numbers that includes the number of the page itself.
type pager struct {
	container *html.Node
	numbers   []number
	current   int
	marker    *html.Node // the element that shows the current number, or nil
	next      *link      // the link with the following number, or nil on the last page
}

// number is one of a pager's numbers. The current one usually has no link.
type number struct {
	value int
	node  *html.Node // its text
	link  *link
}

var (
	numberLabel  = lazy.Regexp(`(?i)^[\s\[(|,]*(?:page|seite|página|pagina|第|ページ)?\s*(\d{1,5})\s*(?:[页頁]|ページ目?)?[\s\])|,.]*$`)
	currentNames = lazy.Regexp(`\b(current|active|selected|cur|curr|on|now|this|here|highlight)\b|currentpage|thisclass`)
)

func pageNumber(text string) (int, bool) {
	if len(text) > 200 {
		return 0, false
	}
	match := numberLabel().FindStringSubmatch(norm.NFKC.String(text))
	if match == nil {
		return 0, false
	}
	value, err := strconv.Atoi(match[1])
	return value, err == nil
}

// findPagers returns the page's pagers in document order.
func findPagers(page Page, links []link) (pagers []*pager) {
	byNode := make(map[*html.Node]*link, len(links))
	for i := range links {
		byNode[links[i].node] = &links[i]
	}
	numbers := map[*html.Node][]number{} // of each element that was tried as a container
	for _, l := range links {
		if _, ok := pageNumber(l.text); !ok {
			continue
		}
		for _, container := range ancestors(l.node.Parent, 4) {
			_, tried := numbers[container]
			if !tried {
				numbers[container] = numbersIn(container, byNode)
			}
			if len(numbers[container]) < 2 {
				continue
			}
			p := &pager{container: container, numbers: numbers[container]}
			if !tried && p.locate(page.URL) {
				pagers = append(pagers, p)
			}
			break
		}
	}
	return pagers
}

// maxPagerNodes is the size above which an element is more than a pager.
const maxPagerNodes = 1000

func numbersIn(container *html.Node, links map[*html.Node]*link) (found []number) {
	size := 0
	for n := range container.Descendants() {
		size++
		if size > maxPagerNodes {
			return nil
		}
		if n.Type != html.TextNode || n.Parent.Data == "option" {
			continue
		}
		value, ok := pageNumber(n.Data)
		if !ok {
			continue
		}
		entry := number{value: value, node: n}
		for _, parent := range ancestors(n.Parent, 3) {
			if links[parent] != nil {
				entry.link = links[parent]
			}
		}
		found = append(found, entry)
	}
	return found
}

// locate finds the current and the next page, and reports whether this is a pager
// of the page. The numbers beside each thread of a forum, for example, are not.
func (p *pager) locate(page weburl.URL) bool {
	if p.isCalendar() || !p.ascends() {
		return false
	}
	found := p.locateByMarker() || p.locateByURL(page)
	for _, n := range p.numbers {
		if n.value == p.current+1 && n.link != nil {
			p.next = n.link
		}
	}
	return found && (p.next == nil || p.leadsToPages(page))
}

func (p *pager) isCalendar() bool {
	for _, element := range ancestors(p.container, 5) {
		if otherNames().MatchString(names(element)) && !inPagination(p.container) {
			return true
		}
	}
	unlinked := 0
	for _, n := range p.numbers {
		if n.link == nil {
			unlinked++
		}
	}
	return unlinked > 4 || p.container.Data == "tr" && len(p.numbers) == 7 && unlinked > 1
}

// ascends reports whether the linked numbers rise, as those of a table's rows do not.
func (p *pager) ascends() bool {
	var values []int
	for _, n := range p.numbers {
		if _, whole := pageNumber(n.text()); whole && n.link != nil {
			values = append(values, n.value)
		}
	}
	return slices.IsSorted(values)
}

func (n number) text() string {
	if n.link != nil {
		return n.link.text
	}
	return n.node.Data
}

// locateByMarker looks for a number that is marked as current or has no link, and
// that continues the numbers beside it.
func (p *pager) locateByMarker() bool {
	found := false
	for i, n := range p.numbers {
		follows := i > 0 && p.numbers[i-1].value == n.value-1
		precedes := i+1 < len(p.numbers) && p.numbers[i+1].value == n.value+1
		if !follows && !precedes {
			continue
		}
		if marker := p.markerOf(n); marker != nil {
			p.current, p.marker = n.value, marker
			return true
		}
		if n.link == nil && !found {
			p.current, found = n.value, true
			if n.node.Parent != p.container {
				p.marker = n.node.Parent
			}
		}
	}
	return found
}

func (p *pager) markerOf(n number) (marker *html.Node) {
	for _, element := range ancestors(n.node.Parent, 3) {
		if element == p.container {
			break
		}
		if htmltree.Attr(element, "aria-current") == "page" || currentNames().MatchString(names(element)) {
			marker = element
		}
	}
	return marker
}

func (p *pager) locateByURL(page weburl.URL) bool {
	for _, n := range p.numbers {
		if n.link == nil {
			continue
		}
		if step := compareURLs(page, n.link.url); step == nextPage || step == nextNumber {
			p.current = n.value - 1
			return true
		}
	}
	return false
}

// leadsToPages reports whether the next number's URL is that of a page of a list.
func (p *pager) leadsToPages(page weburl.URL) bool {
	step := compareURLs(page, p.next.url)
	return step > earlierPage || inPagination(p.next.node) || step == unrelated && p.marker != nil
}

// numberOf returns the number that links to a URL, and whether one does.
func (p *pager) numberOf(url weburl.URL) (int, bool) {
	for _, n := range p.numbers {
		if _, whole := pageNumber(n.text()); whole && n.link != nil && n.link.url.String() == url.String() {
			return n.value, true
		}
	}
	return 0, false
}

// isBeside reports whether an element is in the pager or next to it.
func (p *pager) isBeside(n *html.Node) bool {
	return slices.Contains(ancestors(n, 5), p.container.Parent)
}
