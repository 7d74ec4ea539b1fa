package multipage

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/plan"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/linked"
)

// source answers the links of one run of a parser, and notes those that it cannot answer yet.
type source struct {
	plan     *plan.Plan
	cache    *resultCache
	page     *trawl.Response
	progress *progress // nil until a link is asked for
	deferral deferral

	asked      map[string]bool // by the key of a want
	unread     []unreadLink
	later      []linked.Page // the pages on which the page's own item continues
	incomplete bool          // some link may give more in a later run
	noStore    bool
}

// unreadLink is a link that gave no values.
type unreadLink struct {
	url string
	linked.Result
}

// NoStore implements linked.Source.
func (s *source) NoStore() { s.noStore = true }

// ContinuesOn implements linked.Source.
func (s *source) ContinuesOn(later linked.Page) {
	if !slices.Contains(s.later, later) {
		s.later = append(s.later, later)
	}
}

// EndItem implements linked.Source.
func (s *source) EndItem() linked.Verdict { return s.deferral.endItem() }

// Get implements linked.Source.
func (s *source) Get(link linked.Link) linked.Result {
	if s.progress == nil {
		s.progress = &progress{Results: map[string]linked.Result{}}
	}
	result := s.lookUp(&link)
	if result.Partial != "" && !link.Optional { // so the items are partial too
		s.page.Partial = cmp.Or(s.page.Partial, link.Request.URL+": "+result.Partial)
	}
	if !link.Optional {
		s.deferral.note(link.Request.URL, result)
	}
	if result.State == linked.Done || result.State == linked.Pending {
		return result
	}
	s.incomplete = s.incomplete || !link.Optional || result.State == linked.Failed
	if !link.Optional {
		s.unread = append(s.unread, unreadLink{link.Request.URL, result})
	}
	return result
}

func (s *source) lookUp(link *linked.Link) linked.Result {
	if link.ToFollow && !s.mayFollow() {
		return linked.Result{State: linked.Skipped}
	}
	req := &link.Request
	u, err := plan.Resolve(s.page, req.URL)
	if err != nil {
		return linked.Result{State: linked.Skipped, Reason: plan.Unusable(req, err).Skip}
	}
	u = s.plan.ApplyRender(req, s.plan.Scope.Clean(u))
	req.URL, req.Parser = u.String(), s.page.Request.Parser
	req.ReferrerPolicy = cmp.Or(req.ReferrerPolicy, s.page.ReferrerPolicy())
	if reason := s.plan.Scope.Refuses(u); reason != "" {
		return linked.Result{State: linked.Skipped, Reason: reason}
	}
	encoded, err := json.Marshal(req)
	if cmp.Or(err, plan.CheckHeader(req.Header)) != nil {
		return linked.Result{State: linked.Failed, Reason: "bad request"}
	}
	key := frontier.NewKey(string(encoded), strconv.FormatBool(link.FromPrivate)).String()
	if !s.admit(key) {
		return linked.Result{State: linked.OverLimit, Reason: "too many linked pages"}
	}
	w := want{Key: key, Request: *req, Trusted: link.FromPrivate, Readers: []string{link.Reader}}
	if s.progress.answerFrom(s.cache, w) {
		return s.progress.Results[w.keyFor(link.Reader)]
	}
	s.want(w)
	return linked.Result{}
}

// mayFollow reports whether the page's links would be fetched.
func (s *source) mayFollow() bool {
	limit := s.plan.Identity.Depth
	return (limit < 0 || s.page.Request.Depth < limit) && (s.plan.Spider.IgnoreRobots || !s.page.NoFollow())
}

// admit counts a request, and reports whether it is within the page's limit.
func (s *source) admit(key string) bool {
	if s.asked == nil {
		s.asked = map[string]bool{}
	}
	if len(s.asked) < maxLinks {
		s.asked[key] = true
	}
	return s.asked[key]
}

// want adds a request to those to fetch. Readers that need the same one share it.
func (s *source) want(w want) {
	wanted := s.progress.Wanted
	i := slices.IndexFunc(wanted, func(other want) bool { return other.Key == w.Key })
	if i < 0 {
		s.progress.Wanted = append(wanted, w)
	} else if !slices.Contains(wanted[i].Readers, w.Readers[0]) {
		wanted[i].Readers = append(wanted[i].Readers, w.Readers[0])
	}
}

// progressed reports whether the parser has used something that was fetched for it. If not,
// it would ask for ever.
func (s *source) progressed() bool {
	fetched := s.progress.Fetched
	return len(fetched) == 0 || slices.ContainsFunc(fetched, func(key string) bool { return s.asked[key] })
}
