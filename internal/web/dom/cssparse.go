package dom

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/lib/lazy"
)

const maxCSSNesting = 32

const cssNamePattern = `(?:[\w-]|[^\x00-\x7f]|\\[0-9a-fA-F]{1,6} ?|\\.)+`

var (
	cssName   = regexp.MustCompile(`^` + cssNamePattern)
	cssType   = regexp.MustCompile(`^(?:\*|` + cssNamePattern + `(?:\|` + cssNamePattern + `)?)`)
	cssEscape = regexp.MustCompile(`\\[0-9a-fA-F]{1,6} ?|\\.`)
)

// cssParser reads the structure of a selector: lists, combinators, element names
// and the pseudo-classes that hold selectors. Cascadia, which lacks most of
// those, reads each of the other simple selectors.
type cssParser struct {
	rest    string
	nesting int
}

func (p *cssParser) unexpected() error {
	if p.rest == "" {
		return errors.New("it ends too soon")
	}
	return fmt.Errorf("unexpected %q", p.rest)
}

func (p *cssParser) eat(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *cssParser) take(pattern *regexp.Regexp) string {
	taken := pattern.FindString(p.rest)
	p.rest = p.rest[len(taken):]
	return taken
}

func (p *cssParser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n\f") }

func (p *cssParser) at(set string) bool {
	return p.rest != "" && strings.IndexByte(set, p.rest[0]) >= 0
}

// list reads selectors with commas between. Only with relative may one begin with a combinator.
func (p *cssParser) list(relative bool) (list chains, err error) {
	if p.nesting++; p.nesting > maxCSSNesting {
		return nil, errors.New("it is nested too deeply")
	}
	defer func() { p.nesting-- }()
	for more := true; more; more = p.eat(",") {
		c, err := p.chain(relative)
		if err != nil {
			return nil, err
		}
		list = append(list, c)
	}
	return list, nil
}

func (p *cssParser) chain(relative bool) (*chain, error) {
	c := &chain{}
	p.skipSpace()
	if c.relative = relative && p.at(">+~"); c.relative {
		c.steps = []step{{tests: []test{isScope}}}
	}
	for {
		s := step{combinator: ' '}
		if len(c.steps) > 0 && p.at(">+~") {
			s.combinator, p.rest = p.rest[0], p.rest[1:]
			p.skipSpace()
		}
		bare := strings.HasPrefix(p.rest, "::")
		if err := p.compound(c, &s); err != nil {
			return nil, err
		}
		switch {
		case bare && len(c.steps) == 0: // "::attr(href)" is of the node itself
			c.relative, s.tests = true, []test{isScope}
		case bare && s.combinator == ' ': // "p ::text" takes in the text of p itself
			outer := &chain{steps: c.steps, relative: c.relative}
			inner := &chain{steps: append(slices.Clone(c.steps), s), relative: c.relative}
			c.steps, c.relative, s.tests = nil, false, []test{{holds: chains{outer, inner}.matches}}
		}
		c.steps = append(c.steps, s)
		before := p.rest
		if p.skipSpace(); p.rest == "" || p.at(",)") {
			return c, nil
		}
		if c.text || c.attr != "" || p.rest == before && !p.at(">+~") {
			return nil, p.unexpected()
		}
	}
}

func (p *cssParser) compound(c *chain, s *step) error {
	began := p.rest
	if name := p.take(cssType); name != "" && name != "*" {
		s.name = unescapeCSS(strings.Replace(name, "|", ":", 1))
	}
	for p.at("#.[:") {
		if p.eat("::") {
			return p.pseudoElement(c)
		}
		if len(c.steps) == 0 && strings.HasPrefix(p.rest, ":scope") {
			c.relative = true
		}
		t, err := p.simple()
		if err != nil {
			return err
		}
		s.tests = append(s.tests, t)
	}
	if p.rest == began {
		return p.unexpected()
	}
	s.source = began[:len(began)-len(p.rest)]
	return nil
}

func (p *cssParser) pseudoElement(c *chain) error {
	switch name := p.take(cssName); {
	case p.nesting > 1:
		return fmt.Errorf("::%s cannot stand inside parentheses", name)
	case name == "text":
		c.text = true
	case name == "attr":
		inside, err := p.enclosed('(', ')')
		if c.attr = strings.Trim(inside, `()'" `); err != nil || c.attr == "" {
			return errors.New("::attr needs a name, as in ::attr(href)")
		}
	default:
		return fmt.Errorf("::%s is not in the page's markup; there are ::text and ::attr(NAME)", name)
	}
	return nil
}

// simple reads one id, class, attribute selector or pseudo-class.
func (p *cssParser) simple() (test, error) {
	began := p.rest
	if p.at("[") {
		source, err := p.enclosed('[', ']')
		if err != nil {
			return test{}, err
		}
		return attributeTest(source)
	}
	p.rest = p.rest[1:]
	name := strings.ToLower(p.take(cssName))
	if name == "" {
		return test{}, fmt.Errorf("a name must follow %q", began[:1])
	}
	if began[0] == ':' {
		switch {
		case name == "scope":
			return isScope, nil
		case slices.Contains([]string{"is", "where", "not", "has"}, name):
			return p.logical(name)
		case p.at("("):
			inside, err := p.enclosed('(', ')')
			if err != nil {
				return test{}, err
			}
			if formula, of, ok := strings.Cut(inside, " of "); ok && (name == "nth-child" || name == "nth-last-child") {
				return p.nthOf(formula+")", of, name == "nth-last-child")
			}
		}
	}
	source := began[:len(began)-len(p.rest)]
	sel, err := cascadia.Parse(source)
	if class := source[1:]; source[0] == '.' && !strings.Contains(class, `\`) {
		// Most elements are ruled out without splitting a list of classes.
		return test{key: "class", holds: func(n *html.Node, _ origin) bool { return mentions(n, class) && sel.Match(n) }}, err
	}
	key := map[byte]string{'.': "class", '#': "id"}[source[0]]
	return test{key: key, holds: func(n *html.Node, _ origin) bool { return sel.Match(n) }}, err
}

func mentions(n *html.Node, class string) bool {
	for i := range n.Attr {
		if a := &n.Attr[i]; a.Key == "class" && strings.Contains(a.Val, class) {
			return true
		}
	}
	return false
}

// attributeTest also serves names with capitals, as in XML and SVG, although
// cascadia looks for them in lower case.
func attributeTest(source string) (test, error) {
	sel, err := cascadia.Parse(source)
	key := source[1 : len(source)-1]
	asksForKey := strings.Trim(key, "abcdefghijklmnopqrstuvwxyz-") == "" // as "[href]" does
	return test{key: requiredKey(source), anyValue: asksForKey, holds: func(n *html.Node, _ origin) bool {
		if n.Namespace == "" && asksForKey {
			return hasKey(n.Attr, key)
		}
		if n.Namespace == "" {
			return sel.Match(n)
		}
		lowered := html.Node{Type: n.Type, Attr: slices.Clone(n.Attr)}
		for i, a := range n.Attr {
			lowered.Attr[i].Key = strings.ToLower(a.Key)
		}
		return sel.Match(&lowered)
	}}, err
}

var plainAttributeTest = lazy.Regexp(`^\[([a-zA-Z][\w-]*)(?:\]|[~|^$*]?=)`)

// requiredKey returns the attribute without which an attribute selector cannot match, or "".
func requiredKey(source string) string {
	if parts := plainAttributeTest().FindStringSubmatch(source); parts != nil {
		return lowered(parts[1])
	}
	return ""
}

func (p *cssParser) logical(name string) (test, error) {
	if !p.eat("(") {
		return test{}, fmt.Errorf(":%s needs a selector in parentheses", name)
	}
	list, err := p.list(name == "has")
	if err != nil {
		return test{}, err
	}
	if !p.eat(")") {
		return test{}, p.unexpected()
	}
	if name != "has" {
		return test{holds: func(n *html.Node, scope origin) bool { return list.matches(n, scope) != (name == "not") }}, nil
	}
	for _, c := range list {
		if !c.relative {
			c.relative, c.steps = true, slices.Insert(c.steps, 0, step{tests: []test{isScope}})
		}
	}
	return test{holds: func(n *html.Node, scope origin) (found bool) {
		scope.meter.Check()
		list.search(origin{n, scope.meter}, func(*html.Node, *chain) bool {
			found = true
			return false
		})
		return found
	}}, nil
}

var nthFormula = regexp.MustCompile(`^\((?:([+-]?\d*)n)?([+-]?\d+)?\)$`)

// nthOf makes the test for ":nth-child(An+B of S)".
func (p *cssParser) nthOf(formula, of string, fromEnd bool) (test, error) {
	formula = strings.NewReplacer(" ", "", "odd", "2n+1", "even", "2n").Replace(strings.ToLower(formula))
	parts := nthFormula.FindStringSubmatch(formula)
	if parts == nil {
		return test{}, fmt.Errorf("%s is not of the form An+B", formula)
	}
	a, err := strconv.Atoi(parts[1])
	if err != nil && strings.Contains(formula, "n") {
		a, _ = strconv.Atoi(parts[1] + "1")
	}
	b, _ := strconv.Atoi(parts[2]) // 0 if it is left out
	inner := cssParser{rest: of, nesting: p.nesting}
	list, err := inner.list(false)
	if err == nil && inner.rest != ")" {
		err = inner.unexpected()
	}
	return test{holds: func(n *html.Node, scope origin) bool {
		if !list.matches(n, scope) {
			return false
		}
		offset := -b
		for n != nil {
			if list.matches(n, scope) {
				offset++
			}
			if fromEnd {
				n = n.NextSibling
			} else {
				n = n.PrevSibling
			}
		}
		return offset == 0 || a != 0 && offset%a == 0 && offset/a > 0
	}}, err
}

// enclosed reads from an opening bracket to the one that closes it.
func (p *cssParser) enclosed(opening, closing byte) (string, error) {
	if !p.at(string(opening)) {
		return "", p.unexpected()
	}
	var depth int
	var quote byte
	for i := 0; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == opening:
			depth++
		case c == closing:
			if depth--; depth == 0 {
				inside := p.rest[:i+1]
				p.rest = p.rest[i+1:]
				return inside, nil
			}
		}
	}
	return "", fmt.Errorf("a %q is never closed", string(opening))
}

func unescapeCSS(name string) string {
	return cssEscape.ReplaceAllStringFunc(name, func(escape string) string {
		if code, err := strconv.ParseInt(strings.TrimSpace(escape[1:]), 16, 32); err == nil {
			return string(rune(code))
		}
		return escape[1:]
	})
}
