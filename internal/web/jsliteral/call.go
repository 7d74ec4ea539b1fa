package jsliteral

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/tdewolff/parse/v2/js"
)

const (
	// maxExpanded bounds the bytes of a function's result, in which each use of a parameter is a copy.
	maxExpanded = 64 << 20
	valueBytes  = 8
)

var (
	errTooLarge    = errors.New("with its variables filled in, it has over 64 MiB")
	calledFunction = regexp.MustCompile(`^\(\s*function\s*\(`)
)

// call reads a function that is called at once, which is how Nuxt writes a page's state:
//
//	(function(a,b){b.x=a;return {n:a,o:b}}(1,{}))
//
// Its body may only assign to members of the parameters, and return a literal. text is p's.
func (p *parser) call(text string) (any, error) {
	p.accept(js.OpenParenToken)
	p.accept(js.FunctionToken)
	p.accept(js.OpenParenToken)
	var names []string
	for js.IsIdentifierName(p.kind) {
		names = append(names, p.take())
		p.accept(js.CommaToken)
	}
	if !p.accept(js.CloseParenToken) || p.kind != js.OpenBraceToken {
		return nil, errCode
	}
	bodyAt := p.input.Offset()
	if err := p.skipBlock(); err != nil {
		return nil, err
	}
	p.slots = len(text)
	arguments, err := p.arguments()
	if err != nil {
		return nil, err
	}
	body := &parser{tokens: newTokens(text[bodyAt:], p.meter), variables: map[string]any{}, slots: p.slots}
	arguments = append(arguments, make([]any, len(names))...) // the rest are undefined
	for i, name := range names {
		body.variables[name] = arguments[i]
	}
	result, err := body.statements()
	if err != nil {
		return nil, err
	}
	e := expansion{left: maxExpanded, open: map[uintptr]bool{}}
	return e.walk(result)
}

// skipBlock moves from an opening brace to the token after its closing one.
func (p *parser) skipBlock() error {
	for p.next(); !p.accept(js.CloseBraceToken); {
		if err := p.skipCode(); err != nil {
			return err
		}
		if isSeparator(p.kind) {
			p.next()
		} else if p.kind != js.CloseBraceToken {
			return errIncomplete
		}
	}
	return nil
}

// arguments reads the "(1,2))" or ")(1,2)" after a function.
func (p *parser) arguments() (list []any, err error) {
	closed := p.accept(js.CloseParenToken)
	if !p.accept(js.OpenParenToken) {
		return nil, errCode
	}
	for !p.accept(js.CloseParenToken) {
		value, err := p.member()
		if err != nil {
			return nil, err
		}
		list = append(list, value)
		if !p.accept(js.CommaToken) && p.kind != js.CloseParenToken {
			return nil, errIncomplete
		}
	}
	if !closed && !p.accept(js.CloseParenToken) {
		return nil, errCode
	}
	return list, nil
}

// statements makes a body's assignments, and reads what it returns. A minifier may move
// the assignments behind "return", with commas between them.
func (p *parser) statements() (result any, err error) {
	var returning bool
	for {
		returning = p.accept(js.ReturnToken) || returning
		result, err = p.value()
		if err != nil {
			return nil, err
		}
		if p.kind != js.DotToken && p.kind != js.OpenBracketToken {
			break
		}
		if err := p.assign(result); err != nil {
			return nil, err
		}
		if !p.accept(js.CommaToken) && (returning || !p.accept(js.SemicolonToken)) {
			return nil, errCode
		}
	}
	p.accept(js.SemicolonToken)
	if !returning || p.kind != js.CloseBraceToken {
		return nil, errCode
	}
	return result, nil
}

// assign reads what follows the variable in `a.b[0]["c"] = 1`, and sets that member.
func (p *parser) assign(target any) error {
	for {
		key, ok := p.memberKey()
		if !ok {
			return errCode
		}
		var set func(any)
		switch container := target.(type) {
		case map[string]any:
			target, set = container[key], func(value any) { container[key] = value }
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(container) {
				return errCode
			}
			target, set = container[i], func(value any) { container[i] = value }
		default:
			return errCode
		}
		if p.accept(js.EqToken) {
			value, err := p.member()
			set(value)
			return err
		}
	}
}

// memberKey reads `.a`, `["a"]` or `[0]`.
func (p *parser) memberKey() (key string, ok bool) {
	if p.accept(js.DotToken) {
		return p.name()
	}
	if !p.accept(js.OpenBracketToken) || js.IsIdentifierName(p.kind) {
		return "", false
	}
	key, ok = p.name()
	return key, ok && p.accept(js.CloseBracketToken)
}

// emptyArray reads what follows the name in Array(3), whose elements a function will assign.
func (p *parser) emptyArray() (any, error) {
	if !p.accept(js.OpenParenToken) {
		return nil, errCode
	}
	argument, err := p.enclosed()
	if err != nil {
		return nil, err
	}
	digits, _ := argument.(json.Number)
	length, err := strconv.Atoi(string(digits))
	if err != nil || length < 0 || length > p.slots {
		return nil, errCode
	}
	p.slots -= length
	return make([]any, length), nil
}

// emptyObject reads what follows the name in Object.create(null).
func (p *parser) emptyObject() (any, error) {
	if !p.accept(js.DotToken) || p.text != "create" {
		return nil, errCode
	}
	p.next()
	if !p.accept(js.OpenParenToken) {
		return nil, errCode
	}
	isEmpty := p.kind == js.NullToken
	if _, err := p.enclosed(); err != nil {
		return nil, err
	}
	if !isEmpty {
		return nil, errCode
	}
	return map[string]any{}, nil
}

// expansion makes a value with shared parts safe to treat as a tree.
type expansion struct {
	left int              // bytes
	open map[uintptr]bool // the arrays and objects that hold the value at hand
}

// walk checks a value's size and depth, and puts nil where an array or an object holds itself.
func (e *expansion) walk(value any) (_ any, err error) {
	e.left -= valueBytes
	of := reflect.ValueOf(value)
	if of.Kind() == reflect.String {
		e.left -= of.Len()
	}
	switch {
	case e.left < 0:
		return nil, errTooLarge
	case len(e.open) > maxDepth:
		return nil, errTooDeep
	case of.Kind() != reflect.Map && of.Kind() != reflect.Slice || of.Len() == 0:
		return value, nil
	case e.open[of.Pointer()]:
		return nil, nil
	}
	e.open[of.Pointer()] = true
	defer delete(e.open, of.Pointer())
	switch container := value.(type) {
	case []any:
		for i := 0; i < len(container) && err == nil; i++ {
			container[i], err = e.walk(container[i])
		}
	case map[string]any:
		names := slices.Sorted(maps.Keys(container))
		for i := 0; i < len(names) && err == nil; i++ {
			e.left -= len(names[i])
			container[names[i]], err = e.walk(container[names[i]])
		}
	}
	return value, err
}
