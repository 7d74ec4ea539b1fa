package spider

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider/internal/yamltree"
)

// A template is text with places for args and secrets. Its vars are filled in.
type template []part

type part struct {
	kind partKind
	text string     // or the name of an arg or a secret
	expr *signature // if its value is that of an expression
}

type partKind int

const (
	literal      partKind = iota // as the spider spells it
	setting                      // a var's value, or other text that must be escaped
	argument                     // an arg, as text
	argJSON                      // an arg, as JSON
	secret                       // a placeholder, which is filled in when the request is sent
	computed                     // an expression, as text
	computedJSON                 // an expression, as JSON
)

// A spider may come from anyone, so the work of reading one is bounded.
const (
	maxParts      = 1000    // of one template
	maxReferences = 200_000 // in all templates
	maxRules      = 10_000  // values outside the starts
	maxMistakes   = 1000    // beyond which no more are looked for
)

// scope says what a template may name besides vars.
type scope struct {
	secrets bool
	own     []string // the args of the request itself
	page    bool     // the args of the page that is being parsed
}

type variable struct {
	value               template
	forOutput, forCrawl bool // where it is used
	inExpression        bool
	uses                []*variable
}

// argUse is an arg that a parser reads. Whether any request hands it down is known
// only when all have been read.
type argUse struct {
	at     *node
	parser *parser
	name   string
	// In a template, the name may also have meant a var or one of the rule's own args.
	inTemplate bool
	own        []string
}

var (
	reference = regexp.MustCompile(`\$\$\{|\$\{[^{}]*\}?`)
	envName   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	varName   = regexp.MustCompile(`^[\pL_][\pL\d_-]*$`)
)

// templateReader reads the ${...} in a spider's text: vars, args, secrets and expressions.
type templateReader struct {
	diagnostics
	Options
	root    *node
	vault   *vault
	parsers *parserSet

	vars       map[string]*variable
	expanded   int  // bytes that vars have added
	references int  // that have been read
	inOutput   bool // the outputs are being read
	inLogin    bool
}

// local reports whether a node is there and may use this machine.
func (c *templateReader) local(n *node, what string) bool {
	if n != nil && c.Confined {
		c.fail(n, "%s is not allowed here: this spider has no access to files, the environment or a shell", what)
	}
	return n != nil && !c.Confined
}

func (c *templateReader) readVars(n *node) {
	for _, p := range c.pairs(n) {
		name, v, value := p.Key.Text, &variable{}, p.Value
		if !varName.MatchString(name) {
			c.fail(p.Key, "the name of a var is made of letters, digits, _ and -")
		}
		if given, ok := c.Vars[name]; ok {
			value = &node{Kind: yamltree.String, Text: given, Line: value.Line, Column: value.Column}
		}
		if value.Kind == yamltree.Null {
			c.fail(p.Key, "the var %q has no value; give it one here or with --var %s=VALUE", name, name)
		} else {
			v.value = c.expand(value, scope{secrets: true}, func(other *variable) { v.uses = append(v.uses, other) })
		}
		c.vars[name] = v
	}
	for name := range c.Vars {
		if at := n; c.vars[name] == nil {
			if at == nil {
				at = c.root
			}
			c.fail(at, "a value is given for %q, which is not among the spider's vars%s", name, suggest(name, slices.Sorted(maps.Keys(c.vars))))
		}
	}
}

func (c *templateReader) template(n *node, in scope) template {
	t := c.expand(n, in, c.use)
	for _, p := range t {
		switch {
		case p.expr != nil && (!in.secrets || c.inOutput):
			c.fail(n, "${expr:...} is allowed only in a request's url, headers, form or body; a field has the key expr")
		case p.kind != secret:
		case !in.secrets:
			c.fail(n, "the secret %s is allowed only in a request's url, headers, form or body, or in an output", placeholderFor(p.text))
		default:
			c.usePlaceholder(n, p.text)
		}
	}
	return t
}

func (c *templateReader) usePlaceholder(n *node, name string) {
	secrets := c.vault.secretsBehind(name)
	if slices.Contains(secrets, tokenName) {
		c.checkTokenUse(n)
	}
	if c.inOutput {
		return
	}
	for _, secret := range secrets {
		c.vault.add(secret)
	}
	c.vault.add(name)
}

func (c *templateReader) use(v *variable) {
	used := &v.forCrawl
	if c.inOutput {
		used = &v.forOutput
	}
	if !*used {
		*used = true
		for _, other := range v.uses {
			c.use(other)
		}
	}
}

func (c *templateReader) expand(n *node, in scope, use func(*variable)) (t template) {
	if !c.scalar(n) {
		return nil
	}
	var done int
	references := reference.FindAllStringIndex(n.Text, -1)
	if c.references += len(references); len(references) > maxParts || c.references > maxReferences {
		c.fail(n, "too many ${...}: a value may have %d, and a spider %d", maxParts, maxReferences)
		return nil
	}
	for _, at := range references {
		if at[0] < done { // it is inside an expression
			continue
		}
		t, done = t.plus(literal, n.Text[done:at[0]]), at[1]
		if rest := n.Text[at[0]:]; strings.HasPrefix(rest, "${"+exprPrefix) {
			length, _ := expressionEnd(rest)
			t, done = append(t, c.requestExpression(n, rest, in, use)...), at[0]+length
			continue
		}
		name, closed := strings.CutSuffix(n.Text[at[0]+2:at[1]], "}")
		env, isSecret := strings.CutPrefix(name, "env:")
		switch v := c.vars[name]; {
		case name == "{":
			t = t.plus(literal, "${")
		case !closed:
			c.fail(n, `a "${" is never closed; write "$${" for those two signs themselves`)
		case isSecret && !envName.MatchString(env):
			c.fail(n, "%q is not the name of an environment variable", env)
		case isSecret:
			if c.local(n, "${"+name+"}") {
				t = t.plus(secret, env)
			}
		case name == tokenName:
			t = t.plus(secret, tokenName)
		case strings.HasPrefix(name, "login:"):
			c.fail(n, "a login gives only ${login:token}")
		case slices.Contains(in.own, name):
			t = t.plus(argument, name)
		case v != nil:
			use(v)
			t = append(t, c.valueOf(n, v)...)
		default:
			if t = t.plus(argument, name); in.page {
				c.parsers.argUses = append(c.parsers.argUses, argUse{n, c.parsers.current, name, true, in.own})
			} else {
				c.undefined(n, name, in.own)
			}
		}
	}
	if len(t) > 2*maxParts {
		c.fail(n, "with its vars filled in, the value is too large: over %d parts", 2*maxParts)
		return nil
	}
	return t.plus(literal, n.Text[done:])
}

// valueOf returns what a var puts in a template, within a bound: vars that double
// one another would fill all memory.
func (c *templateReader) valueOf(at *node, v *variable) template {
	const most = 4 * yamltree.MaxSize
	if c.expanded > most {
		return nil
	}
	t := slices.Clone(v.value)
	for i, p := range t {
		if c.expanded += 16 + len(p.text); p.kind == literal {
			t[i].kind = setting
		}
	}
	if c.expanded > most {
		c.fail(at, "with its vars filled in the spider is too large: over %d MiB", most>>20)
	}
	return t
}

func (c *templateReader) undefined(at *node, name string, args []string) {
	if len(c.problems) > maxMistakes {
		return
	}
	hint := suggest(name, append(slices.Sorted(maps.Keys(c.vars)), args...))
	if !strings.HasSuffix(hint, "?") && name == strings.ToUpper(name) && envName.MatchString(name) {
		hint = "; write ${env:" + name + "} for an environment variable"
	} else if hint == "" {
		hint = "; declare it under vars"
	}
	c.fail(at, "undefined variable %q%s", clip(name), hint)
}

func (t template) plus(kind partKind, text string) template {
	if text == "" {
		return t
	}
	return append(t, part{kind: kind, text: text})
}

// spelling returns a text that differs for different templates.
func (t template) spelling() string {
	parts := make([]string, len(t))
	for i, p := range t {
		parts[i] = fmt.Sprintf("{%d %s}", p.kind, p.text)
	}
	return "[" + strings.Join(parts, " ") + "]"
}

// readsArg reports whether the template's text depends on an arg, before it is sent.
func (t template) readsArg(name string) bool {
	return slices.ContainsFunc(t, func(p part) bool {
		if p.expr != nil {
			return slices.Contains(p.expr.args, name) || name == ownValue && p.expr.program.Reads(ownValue)
		}
		return (p.kind == argument || p.kind == argJSON) && p.text == name
	})
}

// escaped returns the template with all of its text to be escaped.
func (t template) escaped() template {
	for i := range t {
		if t[i].kind == literal {
			t[i].kind = setting
		}
	}
	return t
}
