package spider

import (
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/spider/internal/expression"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// itemRule says which items of one type a page has.
type itemRule struct {
	itemType string
	each     *field // nil for one item a page
	when     *field
	where    *expression.Program
	key      []string
	fields   []*field
	meter    *meter

	continuing  []*linkedWay // of the fields, if the item is that of a whole page
	readsOthers bool         // some field has from or next

	keepFirst bool // different items may share a key

	counters  coverage.Counters // of items with and without a value from the page
	readsPage bool              // some field does
}

func (c *parserCompiler) itemRule(n *node) *itemRule {
	r := &itemRule{itemType: c.text(n.Get("type"))}
	where := "an item"
	if r.itemType != "" {
		where = "item " + strconv.Quote(r.itemType)
	}
	if !c.object(n, where, itemKeys) {
		return nil
	}
	if at := c.need(n, "type", where); at != nil && at.Kind == yamltree.String && at.Text == "" {
		c.fail(at, "an item's type cannot be empty")
	}
	linkedWays := len(c.parsers.current.linkedWays)
	r.fields = c.fields.fields(c.need(n, "fields", where), r.itemType, true)
	r.readsOthers = len(c.parsers.current.linkedWays) > linkedWays
	r.counters = coverage.ForItems(r.itemType)
	var names []string
	for _, f := range r.fields {
		names = append(names, f.name)
		r.readsPage = r.readsPage || f.readsPage()
	}
	for _, key := range list(n.Get("key")) {
		if names != nil {
			r.key = append(r.key, c.choice(key, "field", names))
		}
	}
	if at := n.Get("on_conflict"); at != nil {
		r.keepFirst = c.choice(at, "value for on_conflict", []string{"first"}) != ""
		if len(list(n.Get("key"))) == 0 {
			c.fail(at, `on_conflict is for items that share a key, and %s has no "key"`, where)
		}
	}
	if n.Get("each") == nil {
		r.continuing = continuing(r.fields)
	}
	label := c.parsers.current.name + ": item " + r.itemType
	if each := n.Get("each"); each != nil {
		uses := len(c.parsers.argUses)
		r.each = c.each(each, r.itemType+".each")
		r.each.args = c.parsers.argsUsedSince(uses)
		label += ", each " + r.each.label()
	}
	if when := n.Get("if"); when != nil {
		r.when = c.fields.field(when, r.itemType+".if", false)
		label += ", if " + r.when.label()
	}
	if r.where = c.fields.where(n.Get("where"), r.fields); r.where != nil {
		label += ", where " + clip(plaintext.Collapse(n.Get("where").Text))
	}
	r.meter = c.meters.ruleMeter(label)
	return r
}

func (c *parserCompiler) each(n *node, path string) *field {
	f := &field{path: path}
	for _, n := range list(n) {
		if n, ok := c.sources.selection(n, "each", eachKeys); ok {
			f.ways = append(f.ways, &way{source: c.sources.source(n), as: c.choice(n.Get("as"), "type for each", strings.Fields(eachTypes))})
		}
	}
	return f
}

func (r *itemRule) apply(p *page) {
	if r.isLaterPage(p) {
		p.out.Count(coverage.LaterPages, 1)
		return
	}
	p.others.later = nil
	var emitted bool
	for m := range r.matches(p) {
		p.limiter.startRow()
		if !r.when.holds(p, m) {
			continue
		}
		p.matched = false
		emitted = r.give(p, m) || emitted
	}
	r.meter.note(p, emitted, false)
	if emitted && r.continuing != nil {
		p.out.Count(coverage.FirstPages, 1)
		for _, later := range p.others.later {
			p.others.source.ContinuesOn(later)
		}
	}
}

// give reads the item at a match and emits it. It reports false if where drops the item.
// Only the fields of an item that is given count in the fill rates.
func (r *itemRule) give(p *page, at match) bool {
	if r.where != nil || r.readsOthers {
		p.heldNotes = []fieldNote{}
	}
	data := recordOf(r.fields, p, at)
	notes := p.heldNotes
	p.heldNotes = nil

	switch verdict := p.others.endItem(); {
	case verdict == linked.Defer:
		if r.key == nil {
			p.out.Emit(r.itemType, json.RawMessage(linked.Placeholder))
		}
	case !r.keeps(p, at, data):
		return false
	case verdict == linked.Repeat:
		r.emit(p, data, true)
	default:
		for _, n := range notes {
			n.meter.note(p, n.hit, n.unreadable)
		}
		r.emit(p, data, r.keepFirst)
		r.count(p)
	}
	return true
}

// count records whether the last item is empty: no field read from the page matched.
func (r *itemRule) count(p *page) {
	if p.matched || !r.readsPage {
		p.out.Count(r.counters.Hit, 1)
	} else {
		p.out.Count(r.counters.Miss, 1)
	}
}

// emit adds an item even to a page that fails, so that a trial can show it.
func (r *itemRule) emit(p *page, data record, keepFirst bool) {
	key := r.key
	for i, e := range data {
		if e.value == nil && slices.Contains(r.key, e.name) {
			key = nil
			p.fail("null key", "the key field %s has no value: nothing matches %s", r.fields[i].path, r.fields[i].label())
		}
	}
	emit := p.out.Emit
	if keepFirst {
		emit = p.out.EmitFirst
	}
	emit(r.itemType, json.RawMessage(appendJSON(make([]byte, 0, 512), p.masker().value(data))), key...)
}

// matches yields where the rule's items are.
func (r *itemRule) matches(p *page) iter.Seq[match] {
	return func(yield func(match) bool) {
		if r.each == nil {
			yield(match{whole: true})
			return
		}
		var found bool
		for _, w := range r.each.ways {
			for m := range w.find(p, match{whole: true}, w.as, true) {
				more := w.rows(p, m, func(row match) bool {
					found = true
					return yield(row)
				})
				if !more {
					return
				}
			}
			if found {
				return
			}
		}
	}
}

// rows yields the rows in a match of "each". It reports false once yield has.
func (w *way) rows(p *page, m match, yield func(match) bool) bool {
	switch w.as {
	case "", "html":
		return yield(m)
	case "table":
		rows, _ := p.tableRows(m) // a match without a table has no rows
		for i := range rows {
			if !yield(match{node: dom.Wrap(rows[i].Element), row: &rows[i], printed: true}) {
				return false
			}
		}
		return true
	}
	value, err := p.dataOf(m, w.as, nil)
	if err != nil {
		p.fail(map[string]string{"json": "bad JSON", "js": "bad JavaScript"}[w.as], "in %s: %w", w.label, err)
		return true
	}
	if elements, _, ok := elementsOf(value); ok {
		return eachElement(elements, yield)
	}
	return yield(match{value: value})
}
