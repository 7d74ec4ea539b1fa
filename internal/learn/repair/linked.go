package repair

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/spiderfile"
	"github.com/trawl/trawl/internal/lib/plural"
)

// isFirstPart reports whether a value is the beginning of one that "next" has joined from several pages.
func (t *target) isFirstPart(old, value any) bool {
	if !t.continues || field.IsEmpty(value) {
		return false
	}
	whole, part := page.Squeeze(field.Display(old)), page.Squeeze(field.Display(value))
	if t.markup != "" {
		whole, part = t.letters(old), t.letters(value)
	}
	return part != "" && len(part) < len(whole) && strings.HasPrefix(whole, part)
}

// checkContinuation checks a field's "next" on the pages that have only the first part of its value.
func (r fieldChecker) checkContinuation(ctx context.Context, t *target) error {
	own := r.file.At(t.path).Ways()
	if !t.continues || t.record.each != nil {
		return nil
	}
	values, err := t.read(ctx, r.pageWays(t.recordField))
	if err != nil {
		return err
	}
	var pages []*sampled
	for i, row := range t.rows {
		if t.isFirstPart(t.old[i], values[0][i]) {
			pages = append(pages, row.page)
		}
	}
	countLinked := func(link way) int {
		return len(slices.DeleteFunc(r.probe.links(ctx, link, pages), func(urls []string) bool { return urls == nil }))
	}
	at := slices.IndexFunc(own, func(w way) bool { return w.Has("next") })
	link := own[at].Get("next").Ways()[0]
	if len(pages) == 0 || 2*countLinked(link) >= len(pages) {
		return nil
	}
	name := t.fullName() + ".next"
	found, ok := pagination.Learn(pages[0].asList())
	source := spiderfile.WayOf(rule.Rule{CSS: found.CSS, XPath: found.XPath})
	if !ok || len(pages) < minChecked || countLinked(source) < len(pages) || link.Has("url") {
		r.fail(Unverified, name, t.path, pages[0].URL, "it finds no link on %s whose value went on, and no other rule does on all of them", plural.Of(len(pages), "page"))
		return nil
	}
	fix := Fix{Rule: name, Old: link.String(), New: source.String(), Fault: "misses the next page"}
	fix.Evidence = Evidence{Unit: "page", Learned: 1, Checked: len(pages) - 1, Same: len(pages) - 1}
	fix.Evidence.Samples = []Sample{{URL: pages[1].URL, NewRule: r.probe.links(ctx, source, pages[1:2])[0][0]}}
	written := source.With(link.Without(append(sourceKeys(), "attr", "regex", "pattern")...)...)
	for i := range own {
		if own[i].Has("next") {
			own[i] = own[i].With(spiderfile.Entry{Key: "next", Value: written.String()})
		}
	}
	r.apply(fix, t.path, own)
	return nil
}

// checkLinkedField checks that a field's "from" still finds a link. The other page is not fetched.
func (r fieldChecker) checkLinkedField(ctx context.Context, rec *record, f recordField) {
	name := rec.name + "." + f.name
	hadValue := slices.ContainsFunc(rec.pages, func(p *sampled) bool {
		return slices.ContainsFunc(rec.oldOn(p), func(old map[string]any) bool { return !field.IsEmpty(old[f.name]) })
	})
	for _, w := range r.file.At(f.path).Ways() {
		for _, link := range w.Get("from").Ways() {
			canBeTried := rec.each == nil && !secretInURL.MatchString(link.Get("url").Text())
			if hadValue && canBeTried && len(slices.Concat(r.probe.links(ctx, link, rec.pages)...)) == 0 {
				r.fail(Unverified, name, f.path, rec.pages[0].URL, `its "from" finds no link, and repair cannot learn a field that is on another page`)
				return
			}
		}
	}
	r.note("%s is read on another page, where it was not checked.", name)
}

// locateFirstPart returns the elements with the longest text that a joined value begins with.
func (l *locator) locateFirstPart(scope page.Scope, old any) (nodes []*html.Node) {
	whole, longest := lettersOf(field.Display(old)), 4*minDistinctive
	if l.markup != "" {
		whole = l.letters(old)
	}
	for n := range scope.Node.Descendants() {
		if n.Type != html.ElementNode || len(scope.Page.Squeezed(n)) < longest {
			continue
		}
		switch part := lettersOf(scope.Page.Squeezed(n)); {
		case len(part) < longest || !strings.HasPrefix(whole, part):
		case len(part) > longest:
			nodes, longest = []*html.Node{n}, len(part)
		default:
			nodes = append(nodes, n)
		}
	}
	return nodes
}
