package spider

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/spider/internal/expression"
)

// exprPageFacts are the members of the variable page.
const exprPageFacts = "url status"

// expression compiles the expression in a node, which may read the given variables. It
// returns nil if there is no node or a mistake.
func (c *fieldCompiler) expression(n *node, variables ...string) *expression.Program {
	source, ok := read(c.nodeReader, n, func(source string) (string, error) { return source, nil })
	if !ok {
		return nil
	}
	program, err := expression.Compile(source, variables...)
	if m, failed := errors.AsType[*expression.Mistake](err); failed {
		hint := suggest(m.Name, m.Known)
		if above := c.fieldAbove(m.Name); above != nil && slices.Contains(m.Known, "item") {
			hint = "; did you mean item." + m.Name + "?"
		}
		c.fail(c.placeIn(n, m.Offset), "%s%s", m.Message, hint)
	}
	return program
}

// fieldExpression compiles an expr or a where, and checks the names that it reads.
func (c *fieldCompiler) fieldExpression(n *node) *expression.Program {
	program := c.expression(n, "value", "item", "args", "page")
	if program == nil {
		return nil
	}
	for _, ref := range program.References() {
		at, facts := c.placeIn(n, ref.Offset), strings.Fields(exprPageFacts)
		switch {
		case ref.Variable == "item":
			c.useField(at, ref.Member)
		case ref.Member == "":
		case ref.Variable == "args":
			c.parsers.argUses = append(c.parsers.argUses, argUse{at: at, parser: c.parsers.current, name: ref.Member})
		case ref.Variable == "page" && !slices.Contains(facts, ref.Member):
			c.fail(at, "page has no %q%s", clip(ref.Member), suggest(ref.Member, facts))
		}
	}
	return program
}

// useField notes that an expression reads a field above it, or all of them if name is empty.
// It then depends on that field's args too, which matters if it is part of a key.
func (c *fieldCompiler) useField(at *node, name string) {
	c.fieldReads++
	var names []string
	for _, f := range c.above {
		if name == "" || f == c.fieldAbove(name) {
			c.parsers.argUses = append(c.parsers.argUses, f.argUses...)
		}
		names = append(names, f.name)
	}
	if name != "" && !slices.Contains(names, name) {
		c.fail(at, "there is no field %q above this expression%s", clip(name), suggest(name, names))
	}
}

// fieldAbove returns the nearest field with a name among those above, or nil.
func (c *fieldCompiler) fieldAbove(name string) *field {
	for _, f := range slices.Backward(c.above) {
		if f.name == name {
			return f
		}
	}
	return nil
}

// readExpr reads a way's expr. A way that has no source and does not read value only computes.
func (c *fieldCompiler) readExpr(n *node, w *way) {
	if w.expr = c.fieldExpression(n.Get("expr")); w.expr == nil {
		return
	}
	if !w.expr.Reads("value") && w.label == "" {
		w.computed, w.external = true, true
		for _, key := range []string{"as", "all", "fields"} {
			if at := n.Get(key); at != nil {
				c.fail(at, "%s applies before expr, to a value that this expr does not read; convert inside it, with int(), float() or string()", key)
			}
		}
	}
	w.label = strings.TrimSpace(w.label + " expr " + clip(plaintext.Collapse(n.Get("expr").Text)))
}

// evaluate runs an expression. An error fails the page, and gives nil.
func (p *page) evaluate(program *expression.Program, value any, path string) any {
	variables := map[string]any{"value": plain(p.masker().value(value)), "args": p.args}
	if program.Reads("item") {
		variables["item"] = p.fieldsFor(program)
	}
	if program.Reads("page") {
		variables["page"] = map[string]any{"url": p.masker().value(p.URL), "status": json.Number(strconv.Itoa(p.Status))}
	}
	result, err := program.Run(variables)
	p.work.Check()
	if err != nil {
		p.fail("expression error in "+path, "%w", err)
	}
	return result
}

// fieldsFor returns the fields above that an expression reads. A nested field hides an outer one.
func (p *page) fieldsFor(program *expression.Program) map[string]any {
	fields := map[string]any{}
	for _, e := range p.above {
		reads := func(r expression.Reference) bool {
			return r.Variable == "item" && (r.Member == "" || r.Member == e.name)
		}
		if slices.ContainsFunc(program.References(), reads) {
			fields[e.name] = plain(p.masker().value(e.value))
		}
	}
	return fields
}

// where compiles an item rule's where, which sees all of the rule's fields.
func (c *fieldCompiler) where(n *node, fields []*field) *expression.Program {
	outer := c.above
	c.above = fields
	defer func() { c.above = outer }()
	return c.fieldExpression(n)
}

// keeps reports whether the rule's where, if it has one, keeps an item.
func (r *itemRule) keeps(p *page, at match, data record) bool {
	if r.where == nil {
		return true
	}
	var value any
	if r.where.Reads("value") {
		value, _ = (&way{source: &source{}}).convert(p, at) // without a type it cannot fail
	}
	p.above = slices.Clone(data)
	kept := expression.IsTrue(p.evaluate(r.where, value, r.itemType+".where"))
	p.above = nil
	return kept
}
