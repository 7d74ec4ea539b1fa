package repair

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/pagination"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/spiderfile"
)

// A paginationChecker checks and repairs the rules that lead through a list's pages.
type paginationChecker struct {
	*editor
	probe *probe
}

// A direction is a way through the pages of a list.
type direction struct {
	find  func(pagination.Page) (pagination.Link, bool)
	learn func(...pagination.Page) (pagination.Rule, bool)
}

// checkPagination checks the rules that lead through a list's pages. It returns those
// in which there is nothing more to check.
func (r paginationChecker) checkPagination(ctx context.Context, s *step) []*followRule {
	if s.from != s.to {
		return nil
	}
	rules := s.from.rulesTo(s.to)
	onward, backward := direction{pagination.Next, pagination.Learn}, direction{pagination.Newer, pagination.LearnNewer}
	if !s.wentToNewer() {
		return []*followRule{r.checkNextPage(ctx, s, onward, rules)}
	}
	if len(rules) == 1 {
		return []*followRule{r.checkNextPage(ctx, s, backward, rules)}
	}
	newer := r.newerPageRule(rules)
	others := slices.DeleteFunc(rules, func(f *followRule) bool { return f == newer })
	return []*followRule{r.checkNextPage(ctx, s, onward, others), r.checkNextPage(ctx, s, backward, []*followRule{newer})}
}

// checkNextPage checks that one of some rules leads from each page of a list to the next
// in a direction. It returns that rule if there is nothing more to check in it.
func (r paginationChecker) checkNextPage(ctx context.Context, s *step, d direction, rules []*followRule) *followRule {
	next := s.nextPages(d)
	first := slices.IndexFunc(next, func(url string) bool { return url != "" })
	if first < 0 {
		return r.checkNextPageIsGone(s)
	}
	for _, f := range s.from.rulesTo(s.to) {
		if s.countNext(s.links[f], next) == s.countNext(nil, next) {
			return nil
		}
	}
	f := r.nextPageRule(s, rules)
	own := r.file.At(f.path).Ways()[0]
	// A rule for a longer step, such as the next ten pages, or one that counts, still gets there.
	if own.Has("url") && !s.matchesNothing(f) || r.isEdited(f.path) && !s.matchesNothing(f) {
		return nil
	}
	if !s.wasNextPage(first, next[first]) {
		if s.isIdle() && len(s.childrenOf(s.pages[first].old, s.to)) > 0 && len(s.wanted(f)) == 0 {
			r.fail(Unverified, f.name, f.path, s.pages[first].URL, "it matches nothing, and %s could not be confirmed as the next page", next[first])
			return f
		}
		return nil
	}
	lists := []pagination.Page{s.pages[first].asList()}
	if last := slices.Index(next, ""); last >= 0 && s.pages[last].Root != nil {
		lists = append(lists, s.pages[last].asList()) // there the rule must not lead back
	}
	for retried := false; ; retried = true {
		found, ok := d.learn(lists...)
		source := spiderfile.WayOf(rule.Rule{CSS: found.CSS, XPath: found.XPath})
		links := r.probe.links(ctx, source, s.pages)
		failed := s.firstFailure(links, next)
		switch {
		case ok && failed < 0:
			written := source.With(own.Without(append(sourceKeys(), "attr", "regex", "pattern", "url", "if")...)...)
			fix := Fix{Rule: f.name, Old: own.Without("parser", "args").String(), New: source.String(), Fault: "misses the next page", Evidence: s.nextEvidence(f, links, next, len(lists))}
			r.apply(fix, f.path, ways{written})
			s.links[f] = links
			return f
		case !ok || retried || len(s.pages) <= 2:
			return nil // it is left to the check of other links
		}
		lists = append(lists, s.pages[failed].asList())
	}
}

// nextPages returns the URL of the page after each sampled one, or "".
func (s *step) nextPages(d direction) []string {
	next := make([]string, len(s.pages))
	for i, p := range s.pages {
		if p.Root != nil {
			link, _ := d.find(p.asList())
			next[i] = link.URL
		}
	}
	return next
}

// leadsTo reports whether some links include a page, under any of its URLs.
func (s *step) leadsTo(links []string, url string) bool {
	return slices.ContainsFunc(links, func(link string) bool {
		return s.clean(link) == s.clean(url) || s.at(link) != nil && s.at(link) == s.at(url)
	})
}

// countNext counts the pages whose links include the next one. With no links, it counts those that have one.
func (s *step) countNext(links [][]string, next []string) (n int) {
	for i, url := range next {
		if url != "" && (links == nil || s.leadsTo(links[i], url)) {
			n++
		}
	}
	return n
}

// firstFailure returns the first page on which links miss the next page or leave the list, or -1.
func (s *step) firstFailure(links [][]string, next []string) int {
	for i, url := range next {
		leavesList := slices.ContainsFunc(links[i], func(link string) bool {
			by := s.parserOf[s.at(link)]
			return by != nil && by != s.to
		})
		if url != "" && !s.leadsTo(links[i], url) || leavesList {
			return i
		}
	}
	return -1
}

// wasNextPage reports whether the last run went on from a page to this next one. If
// the next page has a new URL, it must have been fetched and recognized.
func (s *step) wasNextPage(i int, next string) bool {
	if old := s.at(next); old != nil {
		return s.parserOf[old] == s.to && old.Parent != nil
	}
	isFetched := slices.ContainsFunc(s.pages, func(p *sampled) bool { return p.visit.Request.URL == next })
	return isFetched && len(s.childrenOf(s.pages[i].old, s.to)) > 0
}

var pagingWords = regexp.MustCompile(`(?i)next|pag|more|older|下一?[页頁]|次`)

// nextPageRule returns the rule that is most likely meant for the next page.
func (r paginationChecker) nextPageRule(s *step, rules []*followRule) *followRule {
	likelihood := func(f *followRule) (n int) {
		if pagingWords.MatchString(ownSource(r.file.At(f.path).Ways()[0]).String()) {
			n += 2
		}
		if s.matchesNothing(f) {
			n++
		}
		return n
	}
	return slices.MaxFunc(rules, func(a, b *followRule) int { return likelihood(a) - likelihood(b) })
}

// newerPageRule returns the last rule that names newer posts, or else the last of all.
func (r paginationChecker) newerPageRule(rules []*followRule) *followRule {
	for _, f := range slices.Backward(rules) {
		if strings.Contains(strings.ToLower(ownSource(r.file.At(f.path).Ways()[0]).String()), "newer") {
			return f
		}
	}
	return rules[len(rules)-1]
}

// wentToNewer reports whether the last run went from a start page to a page of newer posts,
// and had a rule for that alone.
func (s *step) wentToNewer() bool {
	return slices.ContainsFunc(s.pages, func(p *sampled) bool {
		if p.Root == nil || p.old == nil || p.old.Parent != nil {
			return false
		}
		link, ok := pagination.Newer(p.asList())
		_, hasOlder := pagination.Next(p.asList())
		hasOwnRule := len(s.from.rulesTo(s.to)) > 1 || !hasOlder
		return ok && hasOwnRule && slices.Contains(p.old.Children, s.at(link.URL))
	})
}

// checkNextPageIsGone reports a list whose later pages still exist, though nothing leads to them.
func (r paginationChecker) checkNextPageIsGone(s *step) *followRule {
	f := r.nextPageRule(s, s.from.rulesTo(s.to))
	if !s.isIdle() || len(s.wanted(f)) > 0 {
		return nil
	}
	for _, p := range s.pages {
		if p.old != nil && p.old.Parent != nil && s.parserOf[p.old.Parent] == s.from && s.at(p.URL) == p.old {
			r.fail(Gone, f.name, f.path, p.old.Parent.URL, "it matches nothing, and no link leads to %s, which still exists; the site may now load it with a script", p.URL)
			return f
		}
	}
	return nil
}

func (s *step) nextEvidence(f *followRule, links [][]string, next []string, learned int) Evidence {
	e := Evidence{Unit: "page", Learned: learned, Checked: len(s.pages) - learned, Same: len(s.pages) - learned}
	first := func(urls []string) any {
		if len(urls) == 0 {
			return nil
		}
		return urls[0]
	}
	for i, p := range s.pages[:min(len(s.pages), maxSamples)] {
		sample := Sample{URL: p.URL, OldRule: first(s.links[f][i]), NewRule: first(links[i])}
		if old := s.at(next[i]); old != nil {
			sample.LastRun = old.URL
		}
		e.Samples = append(e.Samples, sample)
	}
	return e
}
