package spider

import (
	"maps"
	"slices"
	"strings"
)

// A key arg is an arg from which an item's key is made, in the parser that gets it or
// in a later one. Requests that differ in a key arg give different items, so they
// are different pages.

// argRef is one arg of one parser.
type argRef struct {
	parser *parser
	name   string
}

// argOrigin is an arg of an earlier page from which a follow rule makes a new arg.
type argOrigin struct {
	argRef
	copied bool // the value is handed on as it is
}

// copiesArg reports whether a field's node gives an arg's value, or a part of it.
func copiesArg(n *node) bool {
	for _, way := range list(n) {
		for _, p := range way.Pairs {
			plain := slices.Contains([]string{"arg", "css", "xpath", "json", "attr", "regex", "default", "required"}, p.Key.Text)
			whole := p.Key.Text == "value" && reference.FindString(p.Value.Text) == p.Value.Text
			if !plain && !whole {
				return false
			}
		}
	}
	return true
}

// origins returns the args of the rule's own page from which it makes the arg name.
func (r *followRule) origins(name string) (all []argOrigin) {
	i := slices.IndexFunc(r.args, func(f *field) bool { return f.name == name })
	if i < 0 {
		if r.again {
			all = append(all, argOrigin{argRef{r.from, name}, true})
		}
		return all
	}
	for _, used := range slices.Concat(r.args[i].args, r.sourceArgs) {
		all = append(all, argOrigin{argRef{r.from, used}, r.copied[name]})
	}
	return all
}

// argGraph has the follow rules that lead to each parser.
type argGraph map[*parser][]*followRule

func (g argGraph) origins(arg argRef) (all []argOrigin) {
	for _, rule := range g[arg.parser] {
		all = append(all, rule.origins(arg.name)...)
	}
	return all
}

// grows reports whether an arg is computed from its own earlier value, as a counter
// or a trail of titles is. On pages that link to each other it has endless values.
func (g argGraph) grows(arg argRef) bool {
	seen := map[argOrigin]bool{}
	queue := []argOrigin{{arg, true}}
	for i := 0; i < len(queue); i++ {
		for _, origin := range g.origins(queue[i].argRef) {
			origin.copied = origin.copied && queue[i].copied
			if origin.argRef == arg && !origin.copied {
				return true
			}
			if !seen[origin] {
				seen[origin] = true
				queue = append(queue, origin)
			}
		}
	}
	return false
}

// keyArgs returns the args that the rule's key is made from.
func (r *itemRule) keyArgs() (names []string) {
	for _, f := range r.fields {
		if slices.Contains(r.key, f.name) {
			names = append(names, f.args...)
		}
	}
	if r.key != nil && r.each != nil {
		names = append(names, r.each.args...)
	}
	return names
}

// keyArgs returns the key args of each parser that has any, and tells the follow rules.
func (c *parserCompiler) keyArgs() map[string][]string {
	if len(c.problems) > 0 {
		return nil
	}
	graph := argGraph{}
	var queue []argRef
	for _, p := range c.parsers.all {
		for _, rule := range p.follows {
			graph[rule.to] = append(graph[rule.to], rule)
		}
		for _, rule := range p.items {
			for _, name := range rule.keyArgs() {
				queue = append(queue, argRef{p, name})
			}
		}
	}
	seen := map[argRef]bool{}
	byParser := map[string][]string{}
	for i := 0; i < len(queue); i++ {
		arg := queue[i]
		if seen[arg] {
			continue
		}
		seen[arg] = true
		if graph.grows(arg) {
			continue
		}
		byParser[arg.parser.name] = append(byParser[arg.parser.name], arg.name)
		for _, rule := range graph[arg.parser] {
			rule.keyArgs = append(rule.keyArgs, arg.name)
		}
		for _, origin := range graph.origins(arg) {
			queue = append(queue, origin.argRef)
		}
	}
	if len(byParser) == 0 {
		return nil
	}
	for names := range maps.Values(byParser) {
		slices.Sort(names)
	}
	return byParser
}

// isBlankLink reports whether a match is a link without text, such as an image link,
// that leaves a key arg empty.
func (r *followRule) isBlankLink(p *page, at match, own record) bool {
	empty := slices.ContainsFunc(own, func(e entry) bool {
		return slices.Contains(r.keyArgs, e.name) && (e.value == nil || e.value == "")
	})
	return empty && at.isNode() && strings.TrimSpace(p.textAs(at, "text")) == ""
}

// dropBlankLinks removes each blank link to a page that the rule also reached by
// another link. Its requests begin at first, and blank has the blank ones' indexes.
func dropBlankLinks(p *page, first int, blank map[int]bool) {
	type target struct{ url, body string }
	requests := p.out.Requests
	named := map[target]bool{}
	for i := first; i < len(requests); i++ {
		if !blank[i] {
			named[target{requests[i].URL, string(requests[i].Body)}] = true
		}
	}
	kept := requests[:first]
	for i := first; i < len(requests); i++ {
		if !blank[i] || !named[target{requests[i].URL, string(requests[i].Body)}] {
			kept = append(kept, requests[i])
		}
	}
	p.out.Requests = kept
}
