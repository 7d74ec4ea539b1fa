package spider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// ownValue is the name that a rule's templates have for its match.
const ownValue = "value"

// followRule makes a request of each match.
type followRule struct {
	*source
	when    *field
	pattern *regexp.Regexp
	// The link is the match's own, unless one of these is set.
	urlField    *field
	urlTemplate template

	form        *requestForm
	args        []*field
	again       bool // it leads to its own parser, whose args it keeps
	usesValue   bool
	meter       *meter
	description string

	// These trace key args from parser to parser.
	from, to   *parser
	sourceArgs []string        // that its matches come from
	copied     map[string]bool // of its args, those that compute no new value
	keyArgs    []string        // of the parser that it leads to
}

func (c *parserCompiler) followRule(n *node, index int) *followRule {
	n, ok := c.sources.selection(n, "a follow rule of parser "+strconv.Quote(c.parsers.current.name), followKeys)
	if !ok {
		return nil
	}
	r := c.fields.requestRule(n, fmt.Sprintf("%s.follow[%d]", c.parsers.current.name, index+1))
	r.meter = c.meters.ruleMeter(c.parsers.current.name + ": follow " + r.description)
	return r
}

// requestRule reads the keys of a follow rule, or of a field's from or next.
func (c *fieldCompiler) requestRule(n *node, path string) *followRule {
	before := len(c.problems)
	uses := len(c.parsers.argUses)
	r := &followRule{source: c.sources.source(n), pattern: c.regex(n.Get("pattern")), from: c.parsers.current, copied: map[string]bool{}}
	r.sourceArgs = c.parsers.argsUsedSince(uses)
	r.args = c.fields(n.Get("args"), path, false)
	labels := []string{r.label}
	in := scope{secrets: true, page: true}
	for _, arg := range r.args {
		in.own = append(in.own, arg.name)
		r.copied[arg.name] = copiesArg(n.Get("args").Get(arg.name))
	}
	target := c.parsers.current
	if name := n.Get("parser"); name != nil {
		target = c.parserNamed(name)
	}
	c.parsers.handDown(target, in.own)
	r.to, r.again = target, target == c.parsers.current
	distinct := c.requests.distinct(n.Get("distinct"), in.own, r.again)

	in.own = append(in.own, ownValue)
	r.form = c.requests.requestForm(n, in)
	if r.form.fixed.Distinct = distinct; target != nil {
		r.form.fixed.Parser = target.name
	}
	switch url := n.Get("url"); {
	case url != nil && url.Kind >= yamltree.List:
		r.urlField = c.field(url, path+".url", false)
		for _, w := range r.urlField.ways {
			w.as = cmp.Or(w.as, "url")
		}
		labels = append(labels, "url "+r.urlField.label())
	case url != nil:
		r.urlTemplate = c.requests.urlTemplate(url, in)
		labels = append(labels, "url "+url.Text)
	case r.search != nil, r.in != nil, r.regex != nil:
	case r.pattern != nil:
		r.useSelector(dom.MustCSS("a[href], area[href], frame[src], iframe[src]"))
	case len(c.problems) == before:
		c.fail(n, "a follow rule needs a selector, a pattern or a url")
	}
	if r.pattern != nil {
		labels = append(labels, "pattern "+r.pattern.String())
	}
	if when := n.Get("if"); when != nil {
		r.when = c.field(when, path+".if", false)
		labels = append(labels, "if "+r.when.label())
	}
	c.vault.hosts.addRule(n, r.urlTemplate, r.form)
	parts := slices.Concat(r.urlTemplate, r.form.query, r.form.body, r.form.actionValues())
	for _, h := range r.form.headers {
		parts = append(parts, h.value...)
	}
	r.usesValue = parts.readsArg(ownValue)
	r.description = strings.TrimPrefix(strings.Join(labels, ", "), ", ")
	return r
}

func (r *followRule) apply(p *page) {
	before := len(p.out.Requests)
	p.linked = dom.NewLinkSet()
	defer p.linked.Release()
	if r.isPlain() {
		r.followPlain(p)
	} else {
		r.followEach(p)
	}
	r.meter.note(p, len(p.out.Requests) > before, false)
}

func (r *followRule) followEach(p *page) {
	before := len(p.out.Requests)
	blank := map[int]bool{}
	for m := range r.find(p, match{whole: true}, "", true) {
		p.limiter.startRow()
		at := m.surroundings()
		if !r.when.holds(p, at) {
			continue
		}
		link, ok := r.link(p, m, at)
		if ok && r.follow(p, m, at, link) {
			blank[len(p.out.Requests)-1] = true
		}
	}
	if len(blank) > 0 {
		dropBlankLinks(p, before, blank)
	}
}

// follow adds the request for a link, if it has one, and reports whether that is a blank link.
func (r *followRule) follow(p *page, m, at match, link string) (isBlank bool) {
	req, args, ok := r.request(p, m, at, link)
	if !ok {
		return false
	}
	p.out.FollowRequest(req)
	return r.keyArgs != nil && r.isBlankLink(p, at, args)
}

// surroundings returns where the fields of a follow rule are read for a match.
func (m match) surroundings() match {
	if m.element != (dom.Node{}) {
		return match{node: m.element}
	}
	switch m.value.(type) {
	case string, json.Number:
		m.bare = true
	}
	return m
}

// link returns a match's link, and whether the rule wants it. It is "" if the rule has a template.
func (r *followRule) link(p *page, m, at match) (link string, ok bool) {
	switch {
	case r.urlTemplate != nil:
		return "", true
	case r.urlField != nil:
		link = textOf(r.urlField.get(p, at))
	default:
		link = p.ref(m, false)
	}
	link = p.vault.disarmURL(link)
	return link, link != "" && !r.repeats(p, link) && r.wants(p, link)
}

// request returns the request for a match's link, unless a value that the request needs is missing:
// that is how a chain of cursors ends. own has the args that it read.
func (r *followRule) request(p *page, m, at match, link string) (req trawl.Request, own record, ok bool) {
	d := &p.draft
	*d = r.form.draft(p.args)
	if r.args != nil || r.usesValue {
		d.args, own = map[string]any{}, recordOf(r.args, p, at)
		maps.Copy(d.args, p.args)
		if r.usesValue {
			d.args[ownValue], _ = (&way{source: r.source}).convert(p, m) // without a type it cannot fail
			d.lacking = d.args[ownValue] == ""
		}
		for _, e := range own {
			d.args[e.name] = e.value
			d.lacking = d.lacking || e.value == "" && r.urlTemplate.readsArg(e.name)
		}
	}
	if !p.vault.empty() {
		d.mask = p.masker().value
	}
	if r.urlTemplate != nil {
		if link = d.link(r.urlTemplate); !r.wants(p, link) {
			return req, nil, false
		}
	}
	link = r.form.withQuery(d, link)
	req = r.form.fill(d)
	if d.err != nil {
		p.fail("bad expression", "%w", d.err)
	}
	if d.lacking {
		return req, nil, false
	}
	r.inherit(p, &req, own)
	absolute, err := r.resolve(p, link)
	switch {
	case err != nil: // the engine accounts for it
		req.URL, _ = p.vault.mask(link)
	case p.vault.empty():
		req.URL = absolute
	default:
		u, _ := weburl.Parse(absolute) // Resolve gave it
		d.address(&req, u.WithRoute(absolute), p.Request)
	}
	return req, own, true
}

// inherit gives a request its args and, if it leads to the page's own parser, the page's settings.
func (r *followRule) inherit(p *page, req *trawl.Request, own record) {
	req.Args = r.handedDown(p, own)
	if !r.again || p.Request == nil {
		return
	}
	r.form.inheritBrowser(req, p.Request)
	req.Worker = cmp.Or(req.Worker, p.Request.Worker)
	if req.Distinct == nil {
		req.Distinct = p.Request.Distinct
	}
}

// resolve returns a link as an absolute URL, with its route if the rule renders it.
func (r *followRule) resolve(p *page, link string) (string, error) {
	absolute, err := p.Resolve(link)
	if r.form.fixed.Render && weburl.Route(absolute) == "" {
		absolute += weburl.Route(link)
	}
	return absolute, err
}

// repeats reports whether a link would make a request that the rule has made on
// this page already, as over half of a page's links usually do.
func (r *followRule) repeats(p *page, link string) bool {
	return r.args == nil && !r.usesValue && !p.linked.Add(link)
}

func (r *followRule) wants(p *page, link string) bool {
	if r.pattern == nil {
		return true
	}
	absolute, err := r.resolve(p, link)
	return err == nil && r.pattern.MatchString(absolute)
}

// handedDown returns the args of a request, given those that the rule has read.
func (r *followRule) handedDown(p *page, own record) []byte {
	if len(own) == 0 && (!r.again || len(p.args) == 0) {
		return nil
	}
	args := map[string]any{}
	if r.again {
		maps.Copy(args, p.args)
	}
	for _, e := range own {
		args[e.name] = p.masker().value(e.value)
	}
	return appendJSON(nil, args)
}
