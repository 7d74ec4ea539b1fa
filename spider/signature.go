package spider

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider/internal/expression"
)

// An expression in a request is written ${expr:SOURCE}. One that reads only args, value and
// vars is evaluated when the request is made, and is a part of it like any arg. Any other is
// a signature.

// A signature is an expression that is evaluated each time its request is sent.
type signature struct {
	source  string
	program *expression.Program
	vars    map[string]template // those that it reads
	args    []string            // the same
	secrets []string            // the same, as the names of placeholders
	asJSON  bool                // it is a whole value in a JSON body
}

// signatureVariables returns the variables that make an expression a signature, with their members.
func signatureVariables() map[string][]string {
	return map[string][]string{
		"env": nil, "nonce": nil, "login": {"token"},
		"now":     {"unix", "unix_ms", "iso", "http"},
		"request": {"method", "url", "host", "path", "target", "query", "params", "body", "headers"},
	}
}

// expressionEnd returns the length of the ${expr:...} at the start of text, or of all the
// text if it is never closed. An expression may have braces and quoted text of its own.
func expressionEnd(text string) (end int, closed bool) {
	var depth int
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"', c == '\'', c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth == 1:
			return i + 1, true
		case c == '}':
			depth--
		}
	}
	return len(text), false
}

// requestExpression compiles the ${expr:...} at the start of text, which is in the node n.
func (c *templateReader) requestExpression(n *node, text string, in scope, use func(*variable)) template {
	end, closed := expressionEnd(text)
	if !closed {
		c.fail(n, `a "${expr:" is never closed; check its quotes and braces`)
		return nil
	}
	source := strings.TrimSpace(text[len("${"+exprPrefix) : end-1])
	atSend := slices.Sorted(maps.Keys(signatureVariables()))
	program, err := expression.Compile(source, append(atSend, "args", ownValue, "vars")...)
	if mistake, ok := errors.AsType[*expression.Mistake](err); ok {
		c.failIn(n, source, mistake.Offset, mistake.Message+suggestName(mistake))
		return nil
	}
	s := &signature{source: source, program: program, vars: map[string]template{}}
	for _, ref := range program.References() {
		if problem := c.bindReference(n, s, ref, use); problem != "" {
			c.failIn(n, source, ref.Offset, problem)
		}
	}
	isSignature := len(s.secrets) > 0 || slices.ContainsFunc(atSend, program.Reads)
	for _, ref := range program.References() {
		if problem := c.checkArgReference(n, ref, in, isSignature); problem != "" {
			c.failIn(n, source, ref.Offset, problem)
		}
	}
	if !isSignature {
		return template{{kind: computed, text: source, expr: s}}
	}
	return template{{kind: secret, text: c.vault.declare(s), expr: s}}
}

func suggestName(mistake *expression.Mistake) string {
	if mistake.Name == "" {
		return ""
	}
	if strings.HasPrefix(mistake.Name, "time") || mistake.Name == "now" {
		return "; the time is now.unix, now.unix_ms, now.iso or now.http"
	}
	return suggest(mistake.Name, mistake.Known)
}

// bindReference notes what an expression reads, and returns what is wrong with that, or "".
func (c *templateReader) bindReference(n *node, s *signature, ref expression.Reference, use func(*variable)) string {
	name := ref.Member
	if name == "" && slices.Contains([]string{"env", "login", "vars", "args", "now"}, ref.Variable) {
		return fmt.Sprintf("name one member of %s, as in %[1]s.NAME", ref.Variable)
	}
	if members := signatureVariables()[ref.Variable]; members != nil && name != "" && !slices.Contains(members, name) {
		return fmt.Sprintf("%s has no member %q%s", ref.Variable, clip(name), suggest(name, members))
	}
	switch ref.Variable {
	case "args":
		s.args = append(s.args, name)
	case "login":
		s.secrets = append(s.secrets, tokenName)
	case "env":
		if !envName.MatchString(name) {
			return fmt.Sprintf("%q is not the name of an environment variable", clip(name))
		}
		if c.local(n, "env."+name) {
			s.secrets = append(s.secrets, name)
		}
	case "vars":
		return c.bindVar(n, s, name, use)
	}
	return ""
}

func (c *templateReader) bindVar(n *node, s *signature, name string, use func(*variable)) string {
	v := c.vars[name]
	if v == nil {
		return fmt.Sprintf("undefined var %q%s", clip(name), suggest(name, slices.Sorted(maps.Keys(c.vars))))
	}
	use(v)
	v.inExpression = true
	s.vars[name] = c.valueOf(n, v)
	for _, p := range s.vars[name] {
		if p.expr != nil {
			return fmt.Sprintf("the var %q holds an expression, which another cannot read", name)
		}
		if p.kind == secret {
			s.secrets = append(s.secrets, p.text)
		}
	}
	return ""
}

// checkArgReference returns what is wrong with a use of args or value, or "". A signature
// is evaluated long after the page is gone, so it has only its request's own args.
func (c *templateReader) checkArgReference(n *node, ref expression.Reference, in scope, isSignature bool) string {
	switch {
	case ref.Variable == ownValue && isSignature:
		return "an expression that is evaluated when the request is sent has no value; pass it in args, or read it from request.params"
	case ref.Variable == ownValue && !in.page:
		return "only a follow rule has a value"
	case ref.Variable != "args" || ref.Member == "" || slices.Contains(in.own, ref.Member):
	case in.page && !isSignature:
		c.parsers.argUses = append(c.parsers.argUses, argUse{at: n, parser: c.parsers.current, name: ref.Member})
	default:
		return fmt.Sprintf("%q is not among the args of this request; add it there, or read it from request.params", clip(ref.Member))
	}
	return ""
}

// name is that of the signature's placeholder. It is the same in every run, and holds nothing
// of a secret's value.
func (s *signature) name() string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %t", s.source, s.asJSON)
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		fmt.Fprintf(digest, " %q", s.vars[name].spelling())
	}
	return fmt.Sprintf("%s%.6x", exprPrefix, digest.Sum(nil))
}

// evaluate returns the expression's result. variables has those of the moment of sending,
// if it is a signature. reveal gives the value of a secret that it reads.
func (s *signature) evaluate(variables, args map[string]any, reveal func(name string) (string, error)) (any, error) {
	env := map[string]any{}
	for _, name := range s.secrets {
		value, err := reveal(name)
		if err != nil {
			return nil, err
		}
		env[name] = value
	}
	vars := map[string]any{}
	for name, t := range s.vars {
		var text strings.Builder
		for _, p := range t {
			if p.kind == secret {
				p.text = textOf(env[p.text])
			}
			text.WriteString(p.text)
		}
		vars[name] = text.String()
	}
	own := map[string]any{}
	for _, name := range s.args {
		own[name] = plain(args[name])
	}
	all := map[string]any{"env": env, "login": map[string]any{"token": env[tokenName]}, "vars": vars, "args": own}
	if s.program.Reads(ownValue) {
		all[ownValue] = plain(args[ownValue])
	}
	maps.Copy(all, variables)
	result, err := s.program.Run(all)
	if err != nil {
		return nil, fmt.Errorf("in ${expr:%s}: %w", clip(s.source), err)
	}
	return result, nil
}

// isConstant reports whether a signature is the same in every request.
func (s *signature) isConstant() bool {
	return len(s.args) == 0 && !slices.ContainsFunc([]string{"now", "nonce", "request", "login"}, s.program.Reads)
}
