package repair

import (
	"context"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/lib/plural"
)

// A recognizer tells the pages that the last run read from block pages and login forms.
type recognizer struct {
	*editor
	history *history
}

// recognize returns a parser's pages that can serve as evidence. If there are none, or most
// are not the pages that they were, it reports the problem and returns none.
func (r recognizer) recognize(ctx context.Context, p *parser, s *sampler) []*sampled {
	ofOther := func(page *sampled) bool { return page.parser != p }
	asked, pages := slices.DeleteFunc(slices.Clone(s.asked), ofOther), slices.DeleteFunc(slices.Clone(s.pages), ofOther)
	// An archive also has the answers from before the site changed.
	isOutdated := func(page *sampled) bool { return !page.FetchedAt.After(r.history.run.Ended) }
	if current := slices.DeleteFunc(slices.Clone(pages), isOutdated); len(current) > 0 {
		pages = current
	}
	switch {
	case len(asked) == 0:
		r.note("The parser %s was not checked, because none of its pages could be requested.", p.name)
		return nil
	case len(pages) == 0:
		r.fail(Unavailable, p.name, p.path, asked[0].visit.Request.URL, "none of %s could be fetched: %v", plural.Of(len(asked), "page"), asked[0].err)
		return nil
	}
	var known, foreign []*sampled
	for _, page := range pages {
		isProgramOnly := p.hasProgram && len(p.items) == 0 // see verifyProgram
		if isProgramOnly || r.showsLastRun(page, s.job.Spider.Gate.NotFromPage) || isParsed(ctx, page, s.job) && !isRepeated(page, pages) {
			known = append(known, page)
		} else {
			foreign = append(foreign, page)
		}
	}
	// The later pages of a list that has become shorter are empty, so its first page is enough.
	if len(known) == 0 || p.isDetail() && len(foreign) > len(known) {
		r.fail(Unrecognized, p.name, p.path, foreign[0].URL,
			"nothing that run %d found is on %d of %s, such as the one with the title %q; the site may be blocking the crawl or asking for a login, or the data is gone",
			r.history.run.Number, len(foreign), plural.Of(len(pages), "page"), clip(foreign[0].Title()))
		return nil
	}
	if len(r.history.moved) > 0 && slices.ContainsFunc(p.items, func(item *itemRule) bool { return item.key == nil }) {
		r.note("Some pages have new URLs. The items of %s that have no key get their ids from the URL, so those ids change whatever the rules are.", p.name)
	}
	return known
}

// showsLastRun reports whether a page has any value or link that the run found on such pages.
func (r recognizer) showsLastRun(p *sampled, notFromPage []string) bool {
	if !p.parser.isDetail() && slices.ContainsFunc(p.Anchors(), func(link page.Link) bool {
		old := r.history.at(link.URL)
		return old != nil && old.Parent != nil && r.history.parserOf[old.Parent] == p.parser
	}) {
		return true
	}
	const maxItems, enough = 200, 24 // bytes of a long text
	shown := strings.ToLower(page.Squeeze(p.Text()))
	if p.Root != nil {
		shown += strings.ToLower(p.Squeezed(p.Root))
	}
	for _, rule := range p.parser.items {
		items := itemsOn(p.old, rule)
		if rule.hasEach {
			items = append(items, r.history.items(rule)...)
		}
		tokens := map[string]bool{}
		for _, item := range items[:min(len(items), maxItems)] {
			for name, value := range item {
				if !slices.Contains(notFromPage, rule.itemType+"."+name) {
					tokensOf(value, tokens)
				}
			}
		}
		// Any page may have a short value by chance, so all must be there.
		onPage, hasAll := tokensIn(p.Whole()), len(tokens) > 0
		for token := range tokens {
			start := strings.ToValidUTF8(token[:min(len(token), enough)], "")
			if len(token) > minDistinctive && strings.Contains(shown, strings.ToLower(start)) {
				return true
			}
			hasAll = hasAll && onPage[token]
		}
		if hasAll {
			return true
		}
	}
	return false
}

func holds(s page.Scope, value any) bool {
	return len(field.Nodes(s, value)) > 0 || field.InData(s, value)
}

// isParsed reports whether at least half of the spider's fields match on a page, or it gives requests.
func isParsed(ctx context.Context, p *sampled, job Job) bool {
	out, _ := p.Run(ctx, job.Spider.Parsers[p.parser.name], p.visit.Request.Args) // a page that fails still has its counters
	var hits, tries int64
	for _, rate := range coverage.Fields(out.Counters) {
		if !slices.Contains(job.Spider.Gate.NotFromPage, rate.Name) {
			hits, tries = hits+rate.Hits, tries+rate.Tries
		}
	}
	if tries == 0 {
		return len(out.Requests)+len(out.Items) > 0
	}
	return 2*hits >= tries
}

// isRepeated reports whether most pages have the text of this one. A block page often
// also shows a request's id, so words with digits do not count.
func isRepeated(p *sampled, pages []*sampled) bool {
	if p.Root == nil || !p.parser.isDetail() {
		return false
	}
	words := func(p *sampled) []string {
		return slices.DeleteFunc(strings.Fields(page.Text(p.Root)), digitRuns.MatchString)
	}
	own, alike := words(p), 0
	for _, other := range pages {
		if other.Root != nil && slices.Equal(own, words(other)) {
			alike++
		}
	}
	return alike > 1 && 2*alike > len(pages)
}
