package spider

import (
	"encoding/json"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// source finds the matches of a field, an "each" or a follow rule.
type source struct {
	label  string // how it was written, for reports
	in     *place
	search search // nil for the current match
	// selector is what search uses, if that is CSS or XPath.
	selector dom.Selector
	single   bool // it names one value, so a list there is the matches
	attr     string
	regex    *regexp.Regexp
	// external says that the value is not from the page's content: an arg, a constant,
	// a header, the URL or the status.
	external bool
	depends  dependence
	// readsItem says that an expression inside the match reads a field of the row.
	readsItem bool
}

// A search yields what it finds at a match, until yield returns false.
type search func(p *page, at match, yield func(match) bool)

// longhand makes a map of a selector that stands alone. No CSS selector begins as
// a JSONPath or these XPaths do.
func longhand(n *node) *node {
	if n.Kind != yamltree.String {
		return n
	}
	key := "css"
	switch has := func(prefix string) bool { return strings.HasPrefix(n.Text, prefix) }; {
	case has("$") && !has("${"):
		key = "json"
	case has("/"), has("./"), has("../"), has("("), has("@"):
		key = "xpath"
	}
	return &node{Kind: yamltree.Map, Line: n.Line, Column: n.Column, Pairs: []yamltree.Pair{{Key: &node{Text: key}, Value: n}}}
}

// sourceCompiler compiles selectors, and the conditions that are made of them.
type sourceCompiler struct{ *nodeReader }

// selection is object for a map that a selector may stand for.
func (c *sourceCompiler) selection(n *node, where, keys string) (*node, bool) {
	if n = longhand(n); n.Kind != yamltree.Map {
		c.mismatch(n, "a selector or a map for "+where)
		return n, false
	}
	return n, c.object(n, where, keys)
}

// source reads the matchKeys of a map.
func (c *sourceCompiler) source(n *node) *source {
	s := &source{attr: c.text(n.Get("attr")), regex: c.regex(n.Get("regex"))}
	var first string
	for _, p := range n.Pairs {
		switch key := p.Key.Text; {
		case !slices.Contains(strings.Fields(sourceKeys), key):
		case first != "":
			c.fail(p.Key, "%s and %s are two sources; keep one, or look with one inside the other, as in {in: script#data, json: $.price}", first, key)
		default:
			first = key
			c.readSearch(s, key, p.Value)
		}
	}
	if in := n.Get("in"); in != nil {
		in, _ = c.selection(in, "in", inKeys)
		s.in = &place{c.source(in), c.choice(in.Get("as"), "type for in", strings.Fields(inTypes)), c.parsers.knownLabels()}
		s.external = s.external || s.in.external
		s.depends = s.in.depends
		s.label = strings.TrimSpace(s.label + " in " + s.in.label)
	}
	if s.attr != "" {
		s.label += " attr " + s.attr
	}
	if s.regex != nil {
		s.label += " regex " + s.regex.String()
	}
	s.label = strings.TrimSpace(s.label)
	return s
}

func (c *sourceCompiler) readSearch(s *source, key string, n *node) {
	one := func(get func(*page) any) {
		s.single, s.search = true, func(p *page, _ match, yield func(match) bool) {
			slices.Values(matchesOf([]any{get(p)}))(yield)
		}
	}
	s.label = key + " " + n.Text
	s.external = key == "arg" || key == "value" || key == "header" || key == "page" && n.Text != "body" && n.Text != "structured"
	if s.external || key == "page" {
		s.depends = onNothing
	}
	switch key {
	case "css":
		selector, _ := read(c.nodeReader, n, dom.CSS)
		s.label = n.Text
		s.useSelector(selector)
	case "xpath":
		selector, _ := read(c.nodeReader, n, dom.XPath)
		if dom.IsAbsoluteXPath(n.Text) {
			s.depends = onTree
		}
		s.label = n.Text
		s.useSelector(selector)
	case "json":
		if path, ok := read(c.nodeReader, n, parseJSONPath); ok {
			s.label, s.search, s.single = n.Text, inValues(path), path.singular
		}
	case "label":
		s.search = c.labelSearch(n)
	case "arg":
		name, ok := read(c.nodeReader, n, func(name string) (string, error) { return name, nil })
		if one(func(p *page) any { return p.args[name] }); ok {
			c.parsers.argUses = append(c.parsers.argUses, argUse{at: n, parser: c.parsers.current, name: name})
		}
	case "header":
		name := c.text(n)
		s.search = func(p *page, _ match, yield func(match) bool) {
			for _, value := range p.Header.Values(name) {
				if !yield(match{value: value}) {
					return
				}
			}
		}
	case "page":
		fact := c.choice(n, "fact of a page", strings.Fields(pageFacts))
		if slices.Contains(strings.Fields(metadataFacts), fact) {
			s.external = false
			one(func(p *page) any { return p.metadataFact(fact) })
			return
		}
		if fact == "body" {
			s.search = func(_ *page, _ match, yield func(match) bool) { yield(match{whole: true}) }
			return
		}
		one(func(p *page) any {
			switch fact {
			case "url":
				return p.URL
			case "structured":
				return p.structuredData()
			}
			return json.Number(strconv.Itoa(p.Status))
		})
	case "value":
		one(c.value(n))
	}
}

// value reads a constant, or text with the page's args in it.
func (c *sourceCompiler) value(n *node) func(*page) any {
	if n.Kind != yamltree.String {
		constant := c.constant(n)
		return func(*page) any { return constant }
	}
	t := c.template(n, scope{page: true})
	return func(p *page) any {
		d := draft{args: p.args}
		if text := d.fill(t, verbatim, func(run string) string { return run }); !d.lacking {
			return text
		}
		return nil
	}
}

func (s *source) useSelector(selector dom.Selector) {
	s.selector, s.search = selector, inMarkup(selector)
}

func inMarkup(selector dom.Selector) search {
	return func(p *page, at match, yield func(match) bool) {
		if from, ok := p.tree(at); ok {
			selector(from.Metered(p.work), func(n dom.Node) bool { return yield(match{node: n}) })
		}
	}
}

func inValues(path *jsonPath) search {
	return func(p *page, at match, yield func(match) bool) {
		if at.row != nil && path.member != nil {
			at.row.yieldColumn(*path.member, yield)
			return
		}
		value, err := p.json(at)
		switch {
		case err == nil:
		case at.whole && !p.isMarkup():
			p.fail("bad JSON", "the page, of type %s, is not JSON: %w", p.MediaType(), err)
			return
		default:
			value = at.value // a string that holds no JSON is itself a value
		}
		path.find(p, value, func(found any) bool {
			p.work.Check()
			return found == nil || yield(match{value: found, printed: at.printed})
		})
	}
}

// matchesOf makes a match of each value but null.
func matchesOf(values []any) (found []match) {
	for _, value := range values {
		if value != nil {
			found = append(found, match{value: value})
		}
	}
	return found
}

// find yields the matches with their attr and regex applied, which reads the text
// that the type as would. Without all, it stops after the first.
func (s *source) find(p *page, at match, as string, all bool) iter.Seq[match] {
	return func(yield func(match) bool) {
		more := true
		refined := func(m match) bool {
			more = yield(m) && all
			return more
		}
		found := func(m match) bool {
			if !all || !s.single {
				return s.refine(p, m, as, all, refined)
			}
			if elements, _, ok := elementsOf(m.value); ok {
				return eachElement(elements, func(m match) bool { return s.refine(p, m, as, all, refined) })
			}
			return s.refine(p, m, as, all, refined)
		}
		look := func(place match) bool {
			if s.search == nil {
				return found(place)
			}
			s.search(p, place, found)
			return more
		}
		if at.bare && s.search != nil {
			at = match{whole: true}
		}
		if s.in == nil {
			look(at)
		} else {
			s.in.find(p, at)(look)
		}
	}
}

// refine reports false once yield has.
func (s *source) refine(p *page, m match, as string, all bool, yield func(match) bool) bool {
	p.work.Check()
	element := m.node
	if s.attr != "" {
		if !m.isNode() {
			return true
		}
		value, ok := m.holder(s.attr).Attr(s.attr)
		if m = (match{value: value, element: element}); !ok {
			return true
		}
	}
	if s.regex == nil {
		return yield(m)
	}
	limit := 1
	if all {
		limit = p.limiter.MaxMatches() + 1
	}
	text := p.regexText(m, as)
	found := s.regex.FindAllStringSubmatchIndex(text, limit)
	p.limiter.enforce(p.limiter.CheckMatches(len(found)))
	for _, at := range found {
		p.work.Check()
		for group := min(2, len(at)-2); group < len(at); group += 2 {
			if at[group] < 0 { // of "(a)|(b)", the group that took no part
				continue
			}
			if !yield(match{value: text[at[group]:at[group+1]], element: element}) {
				return false
			}
			break
		}
	}
	return true
}
