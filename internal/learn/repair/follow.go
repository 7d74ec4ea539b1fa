package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/learn/field"
	"github.com/trawl/trawl/internal/learn/lastrun"
	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rows"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/selector"
	"github.com/trawl/trawl/internal/learn/spiderfile"
	"github.com/trawl/trawl/internal/lib/plural"
)

// A linkChecker checks and repairs follow rules and their args.
type linkChecker struct {
	*editor
	probe   *probe
	history *history
}

func (r linkChecker) fields() fieldChecker { return fieldChecker{r.editor, r.probe} }

// A step is the way from the pages of one parser to those of another, or of the same.
// The store does not say which follow rule led to a page, so a step's rules are checked together.
type step struct {
	*history
	from, to *parser
	pages    []*sampled
	// links has the URLs that each rule gives on each page.
	links map[*followRule][][]string
}

func (r linkChecker) checkLinks(ctx context.Context, from, to *parser, pages []*sampled) error {
	rules := from.rulesTo(to)
	if slices.ContainsFunc(rules, func(f *followRule) bool { return f.opaque }) {
		return nil // see verify
	}
	s := &step{history: r.history, from: from, to: to, pages: pages, links: map[*followRule][][]string{}}
	for _, f := range rules {
		s.links[f] = r.probe.links(ctx, r.file.At(f.path).Ways()[0], pages)
	}
	checked := paginationChecker{r.editor, r.probe}.checkPagination(ctx, s)
	for _, f := range rules {
		var err error
		switch own := r.file.At(f.path).Ways()[0]; {
		case slices.Contains(checked, f):
		case own.Has("url"):
			err = r.checkLinkRows(ctx, s, f, false)
		default:
			err = r.checkLinkRule(ctx, s, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A reach is how a rule's links compare with the last run's.
type reach struct {
	// found are the wanted pages that it leads to. strays counts its links to pages of another kind.
	found  map[*lastrun.Page]bool
	strays int
	total  int
}

// wanted returns the pages that a rule should lead to: those that the sampled pages led to
// and still link to, and that no other rule of the step reaches.
func (s *step) wanted(f *followRule) map[*lastrun.Page]bool {
	wanted := map[*lastrun.Page]bool{}
	for _, p := range s.pages {
		for _, link := range s.linksOn(p) {
			old := s.at(link.URL)
			if old == nil || s.parserOf[old] != s.to || !old.Done || old.Parent == nil || s.parserOf[old.Parent] != s.from {
				continue
			}
			// A row may have moved here from another page, but a sidebar links to those too.
			if old.Parent == p.old || s.from != s.to && link.Node != nil && selector.RegionCost(p.Page, link.Node) == 0 {
				wanted[old] = true
			}
		}
	}
	for other, links := range s.links {
		for _, url := range slices.Concat(links...) {
			if other != f {
				delete(wanted, s.at(url))
			}
		}
	}
	return wanted
}

// linksOn returns a page's links, with those in its JSON or its other attributes that lead to the run's pages.
func (s *step) linksOn(p *sampled) []page.Link {
	links := slices.Clone(p.Anchors())
	for _, child := range spread(s.childrenOf(p.old, s.to), maxRows) {
		isLinked := slices.ContainsFunc(links, func(link page.Link) bool { return s.at(link.URL) == child })
		if !isLinked && holds(p.Whole(), child.URL) {
			links = append(links, page.Link{URL: child.URL})
		}
	}
	return links
}

func (s *step) reachOf(links [][]string, wanted map[*lastrun.Page]bool) reach {
	r := reach{found: map[*lastrun.Page]bool{}}
	onPages := map[string]int{}
	for _, urls := range links {
		r.total += len(urls)
		for _, url := range slices.Compact(slices.Sorted(slices.Values(urls))) {
			onPages[url]++
		}
	}
	models := spread(s.pagesOf(s.to), 20)
	for url, times := range onPages {
		old := s.at(url)
		switch {
		case wanted[old]:
			r.found[old] = true
		case old != nil:
			if by := s.parserOf[old]; by != nil && by != s.to {
				r.strays++
			}
		case times > 1 && times == len(s.pages) && s.from != s.to: // a menu
			r.strays++
		case !slices.ContainsFunc(models, func(model *lastrun.Page) bool { return rows.SameForm(model.URL, url) }) && !s.hasMovedLike(url):
			r.strays++
		}
	}
	return r
}

func (s *step) hasMovedLike(url string) bool {
	for moved, old := range s.moved {
		if s.parserOf[old] == s.to && rows.SameForm(moved, url) {
			return true
		}
	}
	return false
}

// A linkCandidate is a new source for a follow rule.
type linkCandidate struct {
	source way
	links  [][]string
	reach
}

// checkLinkRule checks a rule whose matches are links, and then its args.
func (r linkChecker) checkLinkRule(ctx context.Context, s *step, f *followRule) error {
	own, wanted := r.file.At(f.path).Ways()[0], s.wanted(f)
	current := s.reachOf(s.links[f], wanted)
	isMissing := 10*len(current.found) < 9*len(wanted) && !s.isLeftToAnother(f)
	if r.isEdited(f.path) && current.total > 0 || !isMissing && current.total > 0 && current.strays == 0 {
		return r.checkArgs(ctx, s, f)
	}
	start := r.draft
	var partial *draft
	const maxTried = 4
	candidates := r.linkCandidates(ctx, s, own, wanted)
	for _, c := range candidates[:min(len(candidates), maxTried)] {
		fault := linkFault(current, c.reach, len(wanted), isMissing)
		if fault == "" {
			continue
		}
		r.draft = start
		written := c.source.With(own.Without(append(sourceKeys(), "attr", "regex", "pattern")...)...)
		fix := Fix{Rule: f.name, Old: ownSource(own).String(), New: c.source.String(), Fault: fault, Evidence: s.evidence(f, c)}
		if !r.apply(fix, f.path, ways{written}) {
			return nil
		}
		if err := r.checkArgs(ctx, s, f); err != nil || len(r.problems) == len(start.problems) {
			s.links[f] = c.links
			return err
		}
		partial = cmp.Or(partial, new(r.draft))
	}
	r.draft = start
	hadChildren := slices.ContainsFunc(s.pages, func(p *sampled) bool { return len(s.childrenOf(p.old, s.to)) > 0 })
	switch url := s.pages[0].URL; {
	case partial != nil:
		r.draft = *partial
	case isMissing && 2*len(current.found) < len(wanted) && len(wanted) <= minChecked:
		r.fail(TooLittleEvidence, f.name, f.path, url, "it misses links, and %s is too few to learn a rule from some and check it on others", plural.Of(len(wanted), "known link"))
	case isMissing && 2*len(current.found) < len(wanted):
		r.fail(Unverified, f.name, f.path, url, "it finds %d of the %d known links, and no other rule finds them all and nothing else", len(current.found), len(wanted))
	case s.isIdle() && hadChildren && s.from != s.to && f == s.from.rulesTo(s.to)[0]:
		r.fail(Gone, f.name, f.path, url, "it matches nothing, and the pages have none of the last run's links to learn from")
	default:
		return r.checkArgs(ctx, s, f)
	}
	return nil
}

func ownSource(follow way) way {
	return follow.Only(append(sourceKeys(), "attr", "regex", "pattern")...)
}

func (s *step) matchesNothing(f *followRule) bool { return len(slices.Concat(s.links[f]...)) == 0 }

// isIdle reports whether none of the step's rules gives a link.
func (s *step) isIdle() bool {
	return !slices.ContainsFunc(s.from.rulesTo(s.to), func(f *followRule) bool { return !s.matchesNothing(f) })
}

// isLeftToAnother reports whether a rule works, and another of the step, which does not, is to blame for missing links.
func (s *step) isLeftToAnother(f *followRule) bool {
	return !s.matchesNothing(f) && slices.ContainsFunc(s.from.rulesTo(s.to), s.matchesNothing)
}

func linkFault(current, other reach, wanted int, isMissing bool) string {
	switch {
	case current.total == 0:
		return "matches nothing"
	case isMissing && len(other.found) >= len(current.found)+minChecked:
		return fmt.Sprintf("finds %d of the %d known links", len(current.found), wanted)
	case current.strays >= minChecked && other.strays == 0 && len(other.found) >= len(current.found) && other.total >= current.total/2:
		return fmt.Sprintf("also leads to %s of other kinds", plural.Of(current.strays, "page"))
	}
	return ""
}

// linkCandidates learns sources from one of the wanted links, and returns those that lead
// to most of the others and to no pages of another kind. The best come first.
func (r linkChecker) linkCandidates(ctx context.Context, s *step, own way, wanted map[*lastrun.Page]bool) (all []linkCandidate) {
	seen := map[string]bool{}
	for _, found := range s.linkSources(ctx, wanted) {
		for _, source := range []way{found.With(own.Only("pattern")...), found} {
			if seen[source.String()] {
				continue
			}
			seen[source.String()] = true
			c := linkCandidate{source: source, links: r.probe.links(ctx, source, s.pages)}
			c.reach = s.reachOf(c.links, wanted)
			isEnough := len(c.found) > minChecked || len(c.found) == len(wanted) && len(wanted) == minChecked
			if isEnough && 10*len(c.found) >= 7*len(wanted) && 20*c.strays <= len(c.found) {
				all = append(all, c)
				break
			}
		}
	}
	slices.SortStableFunc(all, func(a, b linkCandidate) int { return cmp.Or(len(b.found)-len(a.found), a.strays-b.strays) })
	return all
}

// linkSources proposes sources for the wanted links of the page that has the most.
func (s *step) linkSources(ctx context.Context, wanted map[*lastrun.Page]bool) (all []way) {
	const maxPaths = 12
	wantedOn := func(p *sampled) []page.Link {
		return slices.DeleteFunc(s.linksOn(p), func(link page.Link) bool { return !wanted[s.at(link.URL)] })
	}
	best := slices.MaxFunc(s.pages, func(a, b *sampled) int { return len(wantedOn(a)) - len(wantedOn(b)) })
	links := wantedOn(best)
	if len(links) == 0 {
		return nil
	}
	var others []*page.Page
	for _, p := range s.pages {
		others = append(others, p.Page)
	}
	example := links[len(links)/2]
	if example.Node == nil {
		return sourcesInData(ctx, best, links)
	}
	for _, group := range rows.Groups(best.Page) {
		if slices.Contains(group.URLs, example.URL) {
			all = append(all, spiderfile.WayOf(group.Rule(others...)))
		}
	}
	for _, link := range links {
		if link.URL != example.URL {
			continue
		}
		paths := selector.Paths(link.Node, best.Root, selector.Hints{})
		for _, path := range paths[:min(len(paths), maxPaths)] {
			all = append(all, spiderfile.WayOf(rule.Rule{CSS: path.CSS}))
		}
	}
	return all
}

// sourcesInData proposes sources for URLs that are not in links.
func sourcesInData(ctx context.Context, p *sampled, links []page.Link) (all []way) {
	var urls []any
	for _, link := range links {
		urls = append(urls, link.URL)
	}
	for _, value := range []any{urls, urls[0]} {
		found, _ := field.Learn(ctx, field.Task{Name: "url link next", Examples: []field.Example{{Scope: p.Whole(), Value: value}}}) // an error gives none
		for _, c := range found {
			all = append(all, spiderfile.WayOf(c.Field[0]).Without("as", "all"))
		}
	}
	return all
}

func (s *step) evidence(f *followRule, c linkCandidate) Evidence {
	e := Evidence{Unit: "link", Learned: 1, Checked: len(s.wanted(f)) - 1, Same: len(c.found) - 1}
	distinct := func(urls []string) string {
		return plural.Of(len(slices.Compact(slices.Sorted(slices.Values(urls)))), "link")
	}
	for i, p := range s.pages[:min(len(s.pages), maxSamples)] {
		e.Samples = append(e.Samples, Sample{URL: p.URL, LastRun: plural.Of(len(s.childrenOf(p.old, s.to)), "link"), OldRule: distinct(s.links[f][i]), NewRule: distinct(c.links[i])})
	}
	return e
}
