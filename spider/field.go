package spider

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/labels"
	"github.com/trawl/trawl/internal/web/markdown"
	"github.com/trawl/trawl/internal/web/weburl"
	"github.com/trawl/trawl/spider/internal/expression"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// field is a value to extract: the first of its ways that matches.
type field struct {
	name  string // its key
	path  string // "type.field", for reports
	ways  []*way
	meter *meter // nil if it is no field of an item

	fallback any
	required bool
	args     []string // that it reads
	argUses  []argUse // where it reads them
}

type way struct {
	*source
	as     string
	locale values.Locale
	format values.Format
	add    *big.Int
	all    bool
	fields []*field
	zone   *time.Location
	labels labels.Known // of its parser

	expr     *expression.Program
	computed bool // it has an expr that reads no match

	pages *linkedWay // if it reads other pages
}

// fieldCompiler compiles fields, with their expressions and their links to other pages.
type fieldCompiler struct {
	*nodeReader
	sources  *sourceCompiler
	requests *requestCompiler
	meters   meterSet

	locale values.Locale
	zone   *time.Location

	above      []*field // the fields that an expression may read here
	fieldReads int      // how often expressions have read one
	inLinked   bool     // a way with from or next is being read
}

// fields reads a map of fields. Their paths begin with owner.
func (c *fieldCompiler) fields(n *node, owner string, metered bool) (all []*field) {
	outer := c.above
	defer func() { c.above = outer }()
	for _, p := range c.pairs(n) {
		f := c.field(p.Value, owner+"."+p.Key.Text, metered)
		f.name, all = p.Key.Text, append(all, f)
		c.above = append(slices.Clip(c.above), f)
	}
	return all
}

func (c *fieldCompiler) field(n *node, path string, metered bool) *field {
	f := &field{path: path}
	uses := len(c.parsers.argUses)
	if len(list(n)) == 0 {
		c.fail(n, "the list for %s is empty", path)
	}
	for _, n := range list(n) {
		n, ok := c.sources.selection(n, "field "+strconv.Quote(path), fieldKeys)
		if !ok {
			continue
		}
		compile := c.way
		if n.Get("from") != nil || n.Get("next") != nil {
			compile = c.linkedWay
		}
		w := compile(n, path, metered)
		if f.ways = append(f.ways, w); w.all && w.expr == nil && f.fallback == nil {
			f.fallback = []any{}
		}
		if fallback := n.Get("default"); fallback != nil {
			f.fallback = c.defaultValue(fallback, w)
		}
		if f.required = c.flag(n.Get("required")) || f.required; f.required && n.Get("default") != nil {
			c.fail(n.Get("default"), "a required field never takes its default; keep one of the two")
		}
	}
	f.args, f.argUses = c.parsers.argsUsedSince(uses), slices.Clone(c.parsers.argUses[uses:])
	if metered {
		f.meter = c.meters.fieldMeter(path, f.label())
	}
	return f
}

func (c *fieldCompiler) way(n *node, path string, metered bool) *way {
	fieldReads := c.fieldReads
	w := &way{
		source: c.sources.source(n), as: c.choice(n.Get("as"), "type", strings.Fields(fieldTypes)),
		all: c.flag(n.Get("all")), fields: c.nestedFields(n, path, metered), locale: c.locale,
		zone: c.zone, labels: c.parsers.knownLabels(),
	}
	w.readsItem = c.fieldReads > fieldReads
	c.readExpr(n, w)
	if locale, ok := read(c.nodeReader, n.Get("locale"), values.ParseLocale); ok {
		w.locale = locale
	}
	w.format, _ = read(c.nodeReader, n.Get("format"), values.ParseFormat)
	w.add, _ = read(c.nodeReader, n.Get("add"), func(text string) (*big.Int, error) {
		if add, ok := new(big.Int).SetString(text, 10); ok {
			return add, nil
		}
		return nil, errors.New("give a whole number")
	})
	if n.Get("as") != nil && w.as == "" {
		return w
	}
	if w.add != nil {
		w.as = cmp.Or(w.as, "int")
	}
	for key, types := range map[string][]string{"locale": {"int", "float", "range", "date"}, "format": {"date"}, "add": {"int"}} {
		if at := n.Get(key); at != nil && !slices.Contains(types, w.as) {
			c.fail(at, "%s goes with as: %s", key, strings.Join(types, " or "))
		}
	}
	if at := n.Get("fields"); at != nil && at.Kind == yamltree.Map && !slices.Contains([]string{"", "json", "js", "html"}, w.as) {
		c.fail(n.Get("as"), "a field with fields is an object; only as: json, js or html goes with it")
	}
	return w
}

// label is how the field finds its value.
func (f *field) label() string {
	var labels []string
	for _, w := range f.ways {
		labels = append(labels, cmp.Or(w.label, "the current element"))
	}
	return strings.Join(labels, " or ")
}

// readsPage reports whether the field can take its value from the page's content.
func (f *field) readsPage() bool {
	return slices.ContainsFunc(f.ways, func(w *way) bool {
		return !w.external && (w.fields == nil || slices.ContainsFunc(w.fields, (*field).readsPage))
	})
}

// get returns the field's value at a match.
func (f *field) get(p *page, at match) any {
	var unreadable error
	for _, w := range f.ways {
		var r reading
		if w.pages != nil {
			r = w.pages.read(p, at, f)
		} else if !w.computed {
			r = w.readOnce(p, at, f.path)
		}
		if r.unreadable != nil {
			unreadable = r.unreadable
		}
		value, filled := w.valueOf(p, r.found, f.path)
		if value == nil || f.required && w.all && len(r.found) == 0 {
			continue
		}
		p.noteField(f.meter, filled, unreadable != nil && w.all)
		p.matched = p.matched || filled && !w.external && w.fields == nil
		return value
	}
	p.noteField(f.meter, false, unreadable != nil)
	if f.required && !p.defersItem() {
		p.fail("missing "+f.path, "the field is required, and %w", cmp.Or(unreadable, fmt.Errorf("nothing matches %s", f.label())))
	}
	return f.fallback
}

// valueOf makes the way's value of what it has read, or gives nil. filled is for the fill rate.
// An expr does not run without a match, but with all it gets the empty list.
func (w *way) valueOf(p *page, found []any, path string) (value any, filled bool) {
	switch {
	case len(found) > 0 && w.all:
		value = found
	case len(found) > 0:
		value = found[0]
	case w.all && w.expr != nil:
		value = []any{}
	case !w.computed:
		return nil, false
	}
	filled = w.computed || len(found) > 1 || len(found) == 1 && found[0] != ""
	if w.expr == nil {
		return value, filled
	}
	value = p.evaluate(w.expr, value, path)
	p.limiter.addValue(value)
	return value, filled && value != ""
}

// read returns the way's values at a match. path is its field's.
func (w *way) read(p *page, at match, path string) (r reading) {
	for m := range w.find(p, at, w.as, w.all) {
		switch value, err := w.convert(p, m); {
		case errors.Is(err, values.ErrAmbiguous):
			p.fail("ambiguous "+path, "%q: %w", p.quote(m), err)
		case err != nil && p.quote(m) == "":
		case err != nil:
			r.unreadable = fmt.Errorf("%q cannot be read as %s: %w", p.quote(m), w.as, err)
			p.reasons.Add(path, r.unreadable)
		case value != nil:
			p.limiter.addValue(value)
			r.found = append(r.found, value)
			p.limiter.enforce(p.limiter.CheckMatches(len(r.found)))
		}
	}
	return r
}

// quote returns the text of a match for a message.
func (p *page) quote(m match) string {
	text, _ := p.vault.mask(p.textAs(m, "text"))
	return clip(text)
}

// holds reports whether a field that is a condition gives anything but false, zero
// or emptiness. A nil field holds.
func (f *field) holds(p *page, at match) bool {
	if f == nil {
		return true
	}
	for _, w := range f.ways {
		if w.as == "" && w.expr == nil && w.findsElement(p, at) {
			return true
		}
	}
	return !slices.Contains([]string{"", "false", "0", "0.0", "[]", "{}"}, textOf(f.get(p, at)))
}

func recordOf(fields []*field, p *page, at match) record {
	r := make(record, len(fields))
	outer := len(p.above)
	for i, f := range fields {
		r[i] = entry{f.name, f.get(p, at)}
		p.above = append(p.above, r[i])
	}
	p.above = p.above[:outer]
	return r
}

// convert makes a value of a match.
func (w *way) convert(p *page, m match) (any, error) {
	switch {
	case isDataType(w.as):
		value, err := p.dataOf(m, w.as, w.labels)
		if err != nil || w.fields == nil {
			return p.limiter.complete(value), err
		}
		return recordOf(w.fields, p, match{value: value}), nil
	case w.fields != nil:
		return recordOf(w.fields, p, m), nil
	case w.as == "" && m.row != nil:
		return m.row.object(p), nil
	case w.as == "" && m.value != nil && w.attr == "" && w.regex == nil:
		return p.limiter.complete(m.value), nil
	case w.as == "int", w.as == "float":
		return w.numberAt(p, m)
	case w.as == "range":
		return w.readRange(p.numberText(m))
	case w.as == "url":
		return p.absolute(m)
	case w.as == "markdown" && m.whole && p.document != nil:
		return p.document.Markdown, nil
	case w.as == "markdown" && m.whole && p.IsHTML():
		return p.mainContent()
	}
	text := p.textAs(m, cmp.Or(w.as, "text"))
	switch w.as {
	case "markdown":
		base, _ := p.Resolve("") // without one, relative links become text
		return markdown.Fragment(p.work, text, base)
	case "bool":
		return values.Bool(text)
	case "date":
		return w.readDate(text, p.madeAt())
	}
	return text, nil
}

// ref returns the link that a match is or has. The text of an HTML element counts
// only with orText.
func (p *page) ref(m match, orText bool) string {
	m.node = m.holder("href", "src")
	if m.isNode() && m.node.Name() != "" {
		if ref, ok := elementRef(m.node); ok {
			return strings.Clone(ref)
		}
		if !orText && !m.node.IsXML() {
			return ""
		}
	}
	return strings.TrimSpace(p.textAs(m, "url"))
}

// elementRef returns the link in an element's attributes, if it has one. It is valid only
// until the page is released.
func elementRef(n dom.Node) (string, bool) {
	if name := n.Name(); (name == "img" || name == "source") && !n.IsXML() {
		return dom.ImageSource(func(name string) string {
			value, _ := n.Attr(name)
			return value
		}), true
	}
	ref, ok := n.PeekAttr("href")
	if !ok {
		ref, ok = n.PeekAttr("src")
	}
	return strings.TrimSpace(ref), ok
}

// absolute returns the URL of a match, which keeps its fragment.
func (p *page) absolute(m match) (any, error) {
	ref := p.ref(m, true)
	if ref == "" {
		return nil, nil
	}
	link, err := p.Resolve(ref)
	if _, fragment, ok := strings.Cut(ref, "#"); ok && fragment != "" {
		link = strings.TrimSuffix(link, weburl.Route(link)) + "#" + fragment
	}
	return link, err
}
