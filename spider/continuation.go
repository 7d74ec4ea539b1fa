package spider

import (
	"bytes"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/internal/web/table"
	"github.com/trawl/trawl/spider/internal/pagenumber"
)

// continuedArg marks the request for a page on which the item of an earlier page continues.
const continuedArg = "trawl:continued"

// join returns the values of a part and of the pages that continue it.
func (l *linkedWay) join(p *page, first *pagePart) (all reading) {
	for part := range l.chain(p, first, false) {
		l.use(p, part, &all)
		if l.from == nil && part != first {
			p.others.later = append(p.others.later, part.page)
		}
	}
	if !l.all && len(all.found) > 1 {
		all.found = []any{l.joinValues(all.found)}
	}
	return all
}

// chain yields a part and those that continue it, until a page has no next one or repeats
// an earlier one. A page that fails in between fails p, because half a text looks like a whole
// one. With optional, the values are not needed, so nothing fails.
func (l *linkedWay) chain(p *page, first *pagePart, optional bool) iter.Seq[*pagePart] {
	return func(yield func(*pagePart) bool) {
		var earlier []*pagePart
		visited := map[string]bool{}
		for part := first; yield(part); {
			earlier = append(earlier, part)
			for _, name := range part.names {
				visited[name] = true
			}
			if part.Next == nil || visited[identity(part.Next)] {
				return
			}
			if l.from == nil {
				p.others.noteContinued(part.Next.URL)
			}
			next, result := l.fetch(p, linked.Link{Request: *part.Next, FromPrivate: part.private, Optional: optional, Guessed: optional})
			if result.State == linked.Failed && !optional {
				p.fail("next page failed", "%s: %s", part.Next.URL, result.Reason)
			}
			if next == nil || l.repeats(next, earlier, visited) {
				return
			}
			part = next
		}
	}
}

// repeats reports whether a part is an earlier one under another URL. Sites give page 1
// as "?page=1" too, and the last page for any higher number.
func (l *linkedWay) repeats(part *pagePart, earlier []*pagePart, visited map[string]bool) bool {
	if slices.ContainsFunc(part.names, func(name string) bool { return visited[name] }) {
		return true
	}
	leadsBack := part.Next != nil && visited[identity(part.Next)]
	isText := !l.all && len(part.found) > 0 && part.found[0] != ""
	return slices.ContainsFunc(earlier, func(other *pagePart) bool {
		samePage := part.Digest != "" && part.Digest == other.Digest
		return bytes.Equal(part.Values, other.Values) && (isText || leadsBack || samePage)
	})
}

// joinValues makes one value of those of several pages. Texts are joined and lists appended,
// and pairs are merged. Of any other type, the first is the value.
func (l *linkedWay) joinValues(values []any) any {
	if l.as == "pairs" {
		return mergePairs(values)
	}
	separator, isText := map[string]string{"": " ", "text": " ", "pre": "\n", "html": "\n", "markdown": "\n\n"}[l.as]
	if _, ok := values[0].(string); ok && isText {
		heading, _, _ := strings.Cut(textOf(values[0]), "\n")
		var texts []string
		for i, value := range values {
			text := textOf(value)
			if i > 0 && l.as == "markdown" && strings.HasPrefix(heading, "#") { // each page repeats the headline
				text = strings.TrimPrefix(text, heading+"\n\n")
			}
			if text != "" {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, separator)
	}
	if _, ok := values[0].([]any); !ok {
		return values[0]
	}
	joined := []any{}
	for _, value := range values {
		elements, _ := value.([]any)
		joined = append(joined, elements...)
	}
	return joined
}

// mergePairs makes one object of the pairs of several pages. It leaves out a pair that an
// earlier page has too, and numbers a label that comes again with another value.
func mergePairs(objects []any) record {
	var merged record
	var names []string
	seen := map[[2]string]bool{}
	for _, object := range objects {
		pairs, _ := object.(record)
		for _, e := range pairs {
			if pair := [2]string{e.name, textOf(e.value)}; !seen[pair] {
				seen[pair] = true
				merged, names = append(merged, e), append(names, e.name)
			}
		}
	}
	for i, name := range table.Distinct(names) {
		merged[i].name = name
	}
	return merged
}

// continuing returns the ways by which the item of a whole page continues on other pages.
func continuing(fields []*field) (ways []*linkedWay) {
	for _, f := range fields {
		for _, w := range f.ways {
			if l := w.pages; l != nil && l.from == nil && l.next != nil {
				ways = append(ways, l)
			}
		}
	}
	return ways
}

// isLaterPage reports whether the rule's item began on an earlier page, which gives it.
func (r *itemRule) isLaterPage(p *page) bool {
	whole := match{whole: true}
	if r.continuing == nil || p.Request == nil || !r.when.holds(p, whole) {
		return false
	}
	if !p.markedContinued {
		isGet := p.Request.Method == "" || p.Request.Method == http.MethodGet
		return isGet && slices.ContainsFunc(r.continuing, func(l *linkedWay) bool { return l.findPrevious(p) || l.findUnnumbered(p) })
	}
	for _, l := range r.continuing {
		l.laterParts(p)
	}
	return true
}

// findPrevious reports whether a page is the next page of another, or may be. If it is, it
// requests that one, so that the item is given even if only this page is linked to.
func (l *linkedWay) findPrevious(p *page) bool {
	candidates := pagenumber.Previous(p.URL, p.linksTo)
	numbered := candidates != nil
	if !numbered {
		candidates = p.backLinks()
	}
	return slices.ContainsFunc(candidates, func(url string) bool {
		return l.followIf(p, linked.Link{Request: trawl.Request{URL: url}}, func(other *pagePart) bool {
			return other.Next != nil && other.Next.URL == p.URL && (numbered || !l.leadsTo(p, other))
		})
	})
}

// leadsTo reports whether a part comes after the page. In a ring of pages, as a gallery may
// have, each has one before it, so that does not make it a later page.
func (l *linkedWay) leadsTo(p *page, other *pagePart) bool {
	return slices.ContainsFunc(l.laterParts(p), func(part *pagePart) bool {
		return slices.ContainsFunc(part.names, func(name string) bool { return slices.Contains(other.names, name) })
	})
}

// laterParts returns the parts from the page on, and notes their pages as continued.
func (l *linkedWay) laterParts(p *page) []*pagePart {
	own := &pagePart{private: p.Private}
	l.findNext(p, match{whole: true}, own)
	return slices.Collect(l.chain(p, own, true))
}

// findUnnumbered is like findPrevious for a page such as "?page=1", which a pager links to
// although the first page has a URL without a number. A start page keeps its item.
func (l *linkedWay) findUnnumbered(p *page) bool {
	url := pagenumber.Unnumbered(p.URL)
	if url == "" || p.Request.Depth == 0 {
		return false
	}
	return l.followIf(p, linked.Link{Request: trawl.Request{URL: url}, ToFollow: true}, func(other *pagePart) bool {
		p.heldNotes = []fieldNote{} // this reading is for no item
		own := l.ownPart(p, match{whole: true})
		p.heldNotes = nil
		isOwnPage := slices.Contains(other.names, identity(&trawl.Request{URL: p.URL})) // by a redirect
		return !isOwnPage && len(own.found) > 0 && bytes.Equal(own.Values, other.Values)
	})
}

// followIf reads the page at a link's URL as p was requested, and follows the link if that page
// fits. It also reports true while the page has yet to be fetched.
func (l *linkedWay) followIf(p *page, link linked.Link, fits func(*pagePart) bool) bool {
	req := *p.Request
	req.URL, req.Depth, req.Priority = link.Request.URL, 0, 0
	link.Request, link.FromPrivate, link.Optional, link.Guessed = req, p.Private, true, true
	part, result := l.fetch(p, link)
	if part == nil || !fits(part) {
		return result.State == linked.Pending
	}
	req.Priority = p.Request.Priority
	p.out.FollowRequest(req)
	return true
}

// backLinks returns the links that seem to lead to the page before this one.
func (p *page) backLinks() (urls []string) {
	if !p.IsHTML() {
		return nil
	}
	root, ok := p.tree(match{whole: true})
	if !ok {
		return nil
	}
	return pagenumber.BackLinks(root, func(ref string) string {
		url, err := p.Resolve(ref)
		if err != nil || url == p.URL {
			return ""
		}
		return url
	})
}

func (p *page) linksTo(url string) bool {
	// A copy, because Links would make the page's requests subject to nofollow.
	page := trawl.Response{URL: p.URL, Header: p.Header, Body: p.Body, Charset: p.Charset}
	return slices.Contains(page.Links(), url)
}

func (o *otherPages) noteContinued(url string) {
	if o.continued == nil {
		o.continued = map[string]bool{}
	}
	o.continued[url] = true
}

// markContinued marks the parser's requests for the pages on which its item continues. Their
// links are still followed, but they give no second item.
func (pr *parser) markContinued(p *page) {
	for i := range p.out.Requests {
		if req := &p.out.Requests[i]; req.Parser == pr.name && p.others.continued[req.URL] {
			req.Args = mergeArgs(map[string]any{continuedArg: true}, req.Args)
		}
	}
}
