package spider

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

const (
	// heldStarts is how many start requests are held in memory. Further ones are made
	// as they are read.
	heldStarts = 1000
	maxRanges  = 8 // in one URL
	// The most URLs that a spider's ranges may give.
	maxStarts         = 100_000_000
	maxConfinedStarts = 1_000_000
)

// numberRange is {1..50}, {001..120} or {0..980..20}.
var numberRange = regexp.MustCompile(`\{(\d{1,18})\.\.(\d{1,18})(?:\.\.(\d{1,18}))?\}`)

// otherRange is a range as other tools write it, which would be requested as it stands.
var otherRange = regexp.MustCompile(`\{\d+-\d+\}|\[\d+-\d+\]|\{\w*\.\.[\w.]*\}`)

// start is a start request whose URL may hold ranges.
type start struct {
	request trawl.Request
	draft   draft
	link    string
}

func (c *requestCompiler) readStarts(n *node, s *trawl.Spider) {
	room := float64(maxStarts)
	if c.Confined {
		room = maxConfinedStarts
	}
	var later []*start
	for _, entry := range list(n) {
		st := c.start(entry)
		if st == nil {
			continue
		}
		count, err := st.count()
		if err == nil {
			c.vault.hosts.addStart(st.link)
		}
		switch {
		case err != nil:
			c.fail(cmp.Or(entry.Get("url"), entry), "start URL %q: %v", clip(st.link), err)
		case count > room:
			c.fail(entry, "the ranges give too many URLs: there is room for %.0f", room)
		case later != nil || count > 1 && count+float64(len(s.Start)) > heldStarts:
			later, room = append(later, st), room-count
		default:
			s.Start, room = slices.AppendSeq(s.Start, st.requests()), room-count
		}
	}
	if later == nil {
		return
	}
	s.MoreStart = func(yield func(trawl.Request, error) bool) {
		for _, st := range later {
			for req := range st.requests() {
				if !yield(req, nil) {
					return
				}
			}
		}
	}
}

func (c *requestCompiler) start(n *node) *start {
	before, url := len(c.problems), n
	if n.Kind == yamltree.Map {
		c.object(n, "a start request", requestKeys)
		url = c.need(n, "url", "a start request")
	}
	args, in := map[string]any{}, scope{secrets: true}
	var names []string
	for _, p := range c.pairs(n.Get("args")) {
		args[p.Key.Text], names = c.constant(p.Value), append(names, p.Key.Text)
	}
	in.own = names
	form, t := c.requestForm(n, in), c.urlTemplate(url, in)
	var target *parser
	if name := n.Get("parser"); name != nil {
		target = c.parserNamed(name)
	} else if len(c.parsers.all) > 0 {
		target = c.parsers.all[0]
	}
	c.parsers.handDown(target, names)
	form.fixed.Distinct = c.distinct(n.Get("distinct"), names, false)
	if len(c.problems) > before || url == nil {
		return nil
	}
	d := new(form.draft(args))
	st := &start{link: form.withQuery(d, d.link(t)), request: form.fill(d)}
	if d.err != nil {
		c.fail(n, "%v", d.err)
		return nil
	}
	if st.draft = *d; target != nil {
		st.request.Parser = target.name
	}
	if len(args) > 0 {
		st.request.Args = appendJSON(nil, args)
	}
	return st
}

// count checks the start, and returns how many URLs it gives.
func (st *start) count() (float64, error) {
	count := 1.0
	ranges := numberRange.FindAllStringSubmatch(st.link, maxRanges+1)
	if len(ranges) > maxRanges {
		return 0, fmt.Errorf("it has over %d ranges", maxRanges)
	}
	for _, r := range ranges {
		from, to, step := bounds(r)
		if step == 0 {
			return 0, fmt.Errorf("the step of %s is zero", r[0])
		}
		count *= float64((to-from)/step + 1)
	}
	if otherRange.MatchString(numberRange.ReplaceAllString(st.link, "")) {
		return 0, errors.New("write a range as {1..50}, or {0..980..20} with a step")
	}
	for _, end := range []string{"$1", "$2"} {
		u, err := weburl.Typed(numberRange.ReplaceAllString(st.link, end))
		if err != nil {
			return 0, err
		}
		if u.Userinfo() != "" {
			st.link = u.Anonymous().String()
			return 0, errors.New("its password would be stored; send an Authorization header instead")
		}
	}
	return count, nil
}

func bounds(r []string) (from, to, step int64) {
	// The pattern allows only digits that fit.
	from, _ = strconv.ParseInt(r[1], 10, 64)
	to, _ = strconv.ParseInt(r[2], 10, 64)
	step, _ = strconv.ParseInt(cmp.Or(r[3], "1"), 10, 64)
	if to < from {
		step = -step
	}
	return from, to, step
}

func (st *start) requests() iter.Seq[trawl.Request] {
	return func(yield func(trawl.Request) bool) {
		unroll("", st.link, func(link string) bool {
			req, d := st.request, st.draft
			d.secrets = slices.Clone(d.secrets)
			if u, err := weburl.Typed(link); err != nil {
				req.URL = link // the engine reports it
			} else {
				d.address(&req, u.WithRoute(link), nil)
			}
			return yield(req)
		})
	}
}

// unroll yields done followed by each text that the ranges in rest give.
func unroll(done, rest string, yield func(string) bool) bool {
	r := numberRange.FindStringSubmatch(rest)
	if r == nil {
		return yield(done + rest)
	}
	before, after, _ := strings.Cut(rest, r[0])
	var width int
	for _, end := range r[1:3] {
		if len(end) > 1 && end[0] == '0' {
			width = max(len(r[1]), len(r[2]))
		}
	}
	from, to, step := bounds(r)
	for i := range (to-from)/step + 1 {
		if !unroll(fmt.Sprintf("%s%s%0*d", done, before, width, from+i*step), after, yield) {
			return false
		}
	}
	return true
}
