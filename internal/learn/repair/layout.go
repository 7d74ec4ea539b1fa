package repair

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/learn/lastrun"
	"github.com/trawl/trawl/internal/learn/rule"
	"github.com/trawl/trawl/internal/learn/spiderfile"
)

type (
	way  = spiderfile.Way
	ways = spiderfile.Ways
)

// layout is the part of a spider that a repair never changes: its parsers, their item
// types, and which parser leads to which.
type layout struct {
	parsers []*parser
	vars    map[string]string
}

type parser struct {
	name    string
	path    spiderfile.Path
	items   []*itemRule
	follows []*followRule
	args    []string // that requests pass to it
	// hasProgram says that a program does some of its work. That may give any item or request.
	hasProgram bool
}

type itemRule struct {
	parser   *parser
	path     spiderfile.Path
	itemType string
	fields   []string
	key      []string
	hasEach  bool
	// hasFrom says that a field is read on another page.
	hasFrom bool
	// fromArg has, by the name of an arg, a field that reads it.
	fromArg map[string]argField
}

// An argField is a field whose source is an arg.
type argField struct {
	name    string
	reading way // its keys that change the value, such as "as"
}

type followRule struct {
	name    string
	path    spiderfile.Path
	to      *parser
	pattern *regexp.Regexp // or nil
	// copies has, for each of its args that is a copy of one of the page's, the name of that one.
	copies map[string]string
	// opaque says that its request cannot be made again from a URL: it has a body or a secret, or a program makes it.
	opaque bool
}

// The keys of a rule, by their role.
func sourceKeys() []string { return []string{"css", "xpath", "json", "label", "page", "in"} }
func policyKeys() []string { return []string{"required", "default"} }

func readLayout(file *spiderfile.File, vars map[string]string) *layout {
	l := &layout{vars: map[string]string{}}
	declared := file.At(spiderfile.Path{"vars"})
	for _, name := range declared.Keys() {
		l.vars[name] = declared.At(name).Text()
	}
	for name, value := range vars {
		l.vars[name] = value
	}
	for _, name := range file.At(spiderfile.Path{"parsers"}).Keys() {
		l.parsers = append(l.parsers, &parser{name: name, path: spiderfile.Path{"parsers", name}})
	}
	for _, p := range l.parsers {
		node := file.At(p.path)
		p.args = append(p.args, texts(node.At("args"))...)
		p.hasProgram = node.At("program").Exists()
		if node.At("download").Exists() {
			continue // it does not read its page
		}
		for i, item := range node.At("items").Members() {
			p.items = append(p.items, l.readItemRule(p, p.path.To("items", i), item))
		}
		for i, follow := range node.At("follow").Members() {
			p.follows = append(p.follows, l.readFollowRule(p, i, follow))
		}
		if p.hasProgram {
			l.addProgramRules(p)
		}
	}
	return l
}

// addProgramRules gives a program's parser an opaque rule for each parser that its own rules do not lead to.
func (l *layout) addProgramRules(p *parser) {
	for _, to := range l.parsers {
		if len(p.rulesTo(to)) == 0 {
			p.follows = append(p.follows, &followRule{name: p.name + ".program", path: p.path.To("program"), to: to, opaque: true})
		}
	}
}

func (l *layout) hasPrograms() bool {
	return slices.ContainsFunc(l.parsers, func(p *parser) bool { return p.hasProgram })
}

// isFromProgram reports whether no rule gives items of an item's type.
func (l *layout) isFromProgram(item lastrun.Item) bool {
	return !slices.ContainsFunc(l.parsers, func(p *parser) bool { return p.emits(item.Type) })
}

func texts(list spiderfile.Node) (all []string) {
	for _, member := range list.Members() {
		all = append(all, member.Text())
	}
	return all
}

func (l *layout) readItemRule(p *parser, path spiderfile.Path, node spiderfile.Node) *itemRule {
	item := &itemRule{
		parser: p, path: path, itemType: l.expand(node.At("type").Text()), fields: node.At("fields").Keys(),
		key: texts(node.At("key")), hasEach: node.At("each").Exists(), fromArg: map[string]argField{},
	}
	for _, name := range item.fields {
		alternatives := node.At("fields", name).Ways()
		item.hasFrom = item.hasFrom || alternatives.Has("from")
		if len(alternatives) == 1 && alternatives[0].Has("arg") {
			item.fromArg[alternatives[0].Get("arg").Text()] = argField{name, alternatives[0].Without("arg").Without(policyKeys()...)}
		}
	}
	return item
}

var secretInURL = regexp.MustCompile(`\$\{(env|login|expr):`)

func (l *layout) readFollowRule(from *parser, index int, node spiderfile.Node) *followRule {
	f := &followRule{name: fmt.Sprintf("%s.follow[%d]", from.name, index+1), path: from.path.To("follow", index), to: from, copies: map[string]string{}}
	if to := l.parser(l.expand(node.At("parser").Text())); to != nil {
		f.to = to
	}
	if pattern := node.At("pattern"); pattern.Exists() {
		f.pattern, _ = regexp.Compile(l.expand(pattern.Text())) // the spider has been compiled
	}
	f.opaque = node.Ways().Has("method", "form", "body", "sitemap") || secretInURL.MatchString(node.At("url").Text())
	for _, name := range node.At("args").Keys() {
		f.to.args = append(f.to.args, name)
		if arg := node.At("args", name); len(arg.Keys()) == 1 && arg.At("arg").Exists() {
			f.copies[name] = arg.At("arg").Text()
		}
	}
	return f
}

func (l *layout) parser(name string) *parser {
	if i := slices.IndexFunc(l.parsers, func(p *parser) bool { return p.name == name }); i >= 0 {
		return l.parsers[i]
	}
	return nil
}

// expand puts the spider's vars in a text.
func (l *layout) expand(text string) string {
	pairs := []string{"$${", "${"}
	for name, value := range l.vars {
		pairs = append(pairs, "${"+name+"}", value)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// ruleOf converts the source of an "each" for the learner.
func (l *layout) ruleOf(w way) rule.Rule {
	text := func(key string) string { return l.expand(w.Get(key).Text()) }
	r := rule.Rule{
		CSS: text("css"), XPath: text("xpath"), JSON: text("json"), Label: text("label"), Page: text("page"),
		Attr: text("attr"), Regex: text("regex"), As: text("as"),
	}
	for _, in := range w.Get("in").Ways() {
		r.In = new(l.ruleOf(in))
	}
	return r
}

func (p *parser) hasRules() bool { return len(p.items)+len(p.follows) > 0 }

func (p *parser) emits(itemType string) bool {
	return slices.ContainsFunc(p.items, func(item *itemRule) bool { return item.itemType == itemType })
}

// isDetail reports whether a page is one item, so that each example takes a page.
func (p *parser) isDetail() bool {
	return slices.ContainsFunc(p.items, func(item *itemRule) bool { return !item.hasEach })
}

// targets returns the parsers that the follow rules lead to.
func (p *parser) targets() (all []*parser) {
	for _, f := range p.follows {
		if !slices.Contains(all, f.to) {
			all = append(all, f.to)
		}
	}
	return all
}

func (p *parser) rulesTo(to *parser) []*followRule {
	return slices.DeleteFunc(slices.Clone(p.follows), func(f *followRule) bool { return f.to != to })
}

// readsPage reports whether a way takes its value from the page's content.
func readsPage(w way) bool {
	switch page := w.Get("page").Text(); {
	case w.Has("arg", "value", "header", "from"), page == "url", page == "status":
		return false
	case w.Has("in"):
		return readsPage(w.Get("in").Ways()[0])
	case w.Has("expr") && !w.Has(sourceKeys()...):
		return strings.Contains(w.Get("expr").Text(), "value")
	}
	return true
}
