package spider

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch/download"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// condition recognises a kind of response. All of its parts must hold.
type condition struct {
	label      string
	selector   *field
	regex, url *regexp.Regexp
	statuses   []int
}

// conditions holds if any of them does.
type conditions []condition

func (c *sourceCompiler) conditions(n *node, where string) (all conditions) {
	for _, n := range list(n) {
		if n.Kind == yamltree.Number {
			n = &node{Kind: yamltree.Map, Pairs: []yamltree.Pair{{Key: &node{Text: "status"}, Value: n}}}
		}
		n, ok := c.selection(n, where, conditionKeys)
		if !ok {
			continue
		}
		if len(n.Pairs) == 0 {
			c.fail(n, "%s needs a selector, a regex, a url or a status", where)
		}
		all = append(all, c.condition(n))
	}
	return all
}

func (c *sourceCompiler) condition(n *node) condition {
	cond := condition{regex: c.regex(n.Get("regex")), url: c.regex(n.Get("url"))}
	selectors := &node{}
	var labels []string
	for _, p := range n.Pairs {
		if slices.Contains([]string{"css", "xpath", "json"}, p.Key.Text) {
			selectors.Pairs = append(selectors.Pairs, p)
		}
		for _, value := range list(p.Value) {
			labels = append(labels, p.Key.Text+" "+value.Text)
		}
	}
	if cond.label = strings.Join(labels, ", "); selectors.Pairs != nil {
		cond.selector = &field{ways: []*way{{source: c.source(selectors)}}}
	}
	for _, n := range list(n.Get("status")) {
		status, _ := read(c.nodeReader, n, func(text string) (int, error) {
			if status, err := strconv.Atoi(text); err == nil && status >= 200 && status < 600 {
				return status, nil
			}
			return 0, errors.New("give an HTTP status, such as 403")
		})
		cond.statuses = append(cond.statuses, status)
	}
	return cond
}

func (cond condition) holds(p *page) bool {
	defer func(err error) { p.err = err }(p.err) // a page of another kind is just no match
	return (cond.statuses == nil || slices.Contains(cond.statuses, p.Status)) &&
		(cond.url == nil || cond.url.MatchString(p.URL)) &&
		(cond.regex == nil || cond.regex.MatchString(p.Text())) &&
		cond.selector.holds(p, match{whole: true})
}

// check returns the error for a block page. One that does not answer 2xx must be
// named by its status.
func (all conditions) check(p *page) error {
	for _, cond := range all {
		if (cond.statuses != nil || p.Status/100 == 2) && cond.holds(p) {
			return &trawl.Error{Reason: "blocked", Err: fmt.Errorf("retry_if matches: %s", cond.label), Blocked: true}
		}
	}
	return nil
}

// middleware returns the spider's Wrap, or nil if it needs none.
func (c *compiler) middleware() func(trawl.Fetcher) trawl.Fetcher {
	watched := map[string]*parser{}
	var downloads []func(trawl.Fetcher) trawl.Fetcher
	for _, p := range c.parsers.all {
		if p.folder != "" {
			downloads = append(downloads, download.Wrap(p.folder, p.name))
		}
		if slices.ContainsFunc(p.blocks, func(cond condition) bool { return cond.statuses != nil }) {
			watched[p.name] = p
		}
	}
	secrets := c.vault
	if len(watched) == 0 && downloads == nil && !secrets.guards() {
		return nil
	}
	return func(next trawl.Fetcher) trawl.Fetcher {
		if secrets.guards() {
			next = secrets.wrap(next)
		}
		for _, wrap := range downloads {
			next = wrap(next)
		}
		return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
			resp, err := next.Fetch(ctx, req)
			// A parser checks the pages that reach it.
			if p := watched[req.Parser]; p != nil && err == nil && resp != nil && resp.Status/100 != 2 {
				seen := &trawl.Response{URL: req.URL, Status: resp.Status, Header: resp.Header, Body: resp.Body}
				page := newPage(seen, p.charset, secrets, new(trawl.Output))
				if err := page.limited(ctx, func() error { return p.blocks.check(page) }); err != nil {
					return nil, err
				}
			}
			return resp, err
		})
	}
}
