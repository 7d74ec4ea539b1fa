// Package jsliteral reads the data in a JavaScript literal as JSON values: nil, bool, string,
// json.Number, []any and map[string]any. It runs no code.
package jsliteral

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/trawl/trawl/internal/limits/work"
)

const maxDepth = 1000

var (
	errCode       = errors.New("it is code, not a literal; pick the literal with a regex")
	errIncomplete = errors.New("the literal is not complete; if a regex picks it, begin that with (?s) to match over several lines")
	errTooDeep    = errors.New("it is nested over 1,000 deep")

	// assignment and callback may stand before the literal, as in "window.S = " and "jsonp1(".
	assignment = regexp.MustCompile(`^(?:(?:var|let|const)\s+)?[\pL_$][\pL\d_$.]*(?:\[["'][^"']*["']\])*\s*=\s*`)
	callback   = regexp.MustCompile(`^((?:/\*\*/\s*)?[\pL_$][\pL\d_$.]*\s*)\(\s*[\[{]`)
)

// Parse reads the literal at the start of a text, or in its first assignment or JSONP call.
// It may also be what a function returns that is called at once; see call.
// Statements may follow. Inside an object or an array, a value that only running the code
// would give, such as a function or a variable, is nil. meter may be nil.
func Parse(text string, meter *work.Meter) (any, error) {
	text = strings.TrimSpace(text)
	text = text[len(assignment.FindString(text)):]
	if name := callback.FindStringSubmatch(text); name != nil { // its parentheses must hold only the literal
		text = text[len(name[1]):]
	}
	p := &parser{tokens: newTokens(text, meter)}
	read := p.value
	if calledFunction.MatchString(text) {
		read = func() (any, error) { return p.call(text) }
	}
	value, err := read()
	switch {
	case err != nil:
		return nil, err
	case p.endsValue(), p.onNewLine && js.IsIdentifierName(p.kind):
		return value, nil
	}
	return nil, errCode
}

type parser struct {
	*tokens
	depth     int
	variables map[string]any // in a function's body, its parameters
	slots     int            // that Array(n) may still make
}

func (p *parser) endsValue() bool {
	return isSeparator(p.kind) || isCloser(p.kind) || p.kind == js.ErrorToken
}

// value reads a literal. If the text is code, it returns errCode, having read no unclosed bracket.
func (p *parser) value() (any, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, errTooDeep
	}
	defer func() { p.depth-- }()
	switch {
	case p.kind == js.ErrorToken:
		return nil, errIncomplete
	case p.accept(js.OpenBraceToken):
		return p.object()
	case p.accept(js.OpenBracketToken):
		return p.array()
	case p.accept(js.OpenParenToken):
		return p.enclosed()
	case p.kind == js.StringToken, p.kind == js.TemplateToken:
		return p.concatenation()
	case js.IsNumeric(p.kind):
		return number(p.take())
	case p.kind == js.NotToken, p.kind == js.SubToken, p.kind == js.AddToken, p.kind == js.VoidToken:
		return p.unary()
	case !js.IsIdentifierName(p.kind):
		return nil, errCode
	}
	name := p.take()
	if value, ok := p.variables[name]; ok {
		return value, nil
	}
	switch name {
	case "true", "false":
		return name == "true", nil
	case "null", "undefined", "NaN", "Infinity":
		return nil, nil
	case "JSON":
		return p.jsonParse()
	case "Array":
		return p.emptyArray()
	case "Object":
		return p.emptyObject()
	}
	return nil, errCode
}

// member reads a value up to the comma or bracket that ends it, and gives nil for code.
func (p *parser) member() (any, error) {
	value, err := p.value()
	if errors.Is(err, errCode) || err == nil && !p.endsValue() {
		return nil, p.skipCode()
	}
	return value, err
}

// enclosed reads what follows an opening parenthesis.
func (p *parser) enclosed() (any, error) {
	value, err := p.value()
	switch {
	case err != nil && !errors.Is(err, errCode):
		return nil, err
	case err == nil && p.accept(js.CloseParenToken):
		return value, nil
	}
	for err = p.skipCode(); err == nil && p.accept(js.CommaToken); {
		err = p.skipCode()
	}
	if err != nil || !p.accept(js.CloseParenToken) {
		return nil, errIncomplete
	}
	return nil, errCode
}

func (p *parser) array() (any, error) {
	list := []any{}
	for !p.accept(js.CloseBracketToken) {
		value, err := p.member()
		if err != nil {
			return nil, err
		}
		list = append(list, value)
		if !p.accept(js.CommaToken) && p.kind != js.CloseBracketToken {
			return nil, errIncomplete
		}
	}
	return list, nil
}

// object leaves out methods, spreads and computed names.
func (p *parser) object() (any, error) {
	object := map[string]any{}
	for !p.accept(js.CloseBraceToken) {
		name, named := p.name()
		var err error
		if named && p.accept(js.ColonToken) {
			object[name], err = p.member()
		} else {
			err = p.skipCode()
		}
		if err != nil {
			return nil, err
		}
		if !p.accept(js.CommaToken) && p.kind != js.CloseBraceToken {
			return nil, errIncomplete
		}
	}
	return object, nil
}

func (p *parser) name() (string, bool) {
	switch {
	case p.kind == js.StringToken:
		return unquote(p.take()), true
	case js.IsNumeric(p.kind), js.IsIdentifierName(p.kind):
		return p.take(), true
	}
	return "", false
}

func (p *parser) concatenation() (any, error) {
	var text strings.Builder
	for p.kind == js.StringToken || p.kind == js.TemplateToken {
		text.WriteString(unquote(p.take()))
		if !p.accept(js.AddToken) {
			return text.String(), nil
		}
	}
	return nil, errCode
}

// unary reads what minifiers write: !0, !1, void 0 and signed numbers.
func (p *parser) unary() (any, error) {
	operator := p.take()
	value, err := p.value()
	if err != nil || operator == "void" {
		return nil, err
	}
	switch value := value.(type) {
	case bool:
		if operator == "!" {
			return !value, nil
		}
	case json.Number:
		switch {
		case operator == "!":
			return value == "0", nil
		case operator == "+", value == "0":
			return value, nil
		case value[0] != '-':
			return "-" + value, nil
		}
	}
	return nil, errCode
}

// jsonParse reads what follows the name in JSON.parse("...").
func (p *parser) jsonParse() (any, error) {
	if !p.accept(js.DotToken) || p.text != "parse" {
		return nil, errCode
	}
	p.next()
	if !p.accept(js.OpenParenToken) {
		return nil, errCode
	}
	argument, err := p.enclosed()
	if err != nil {
		return nil, err
	}
	text, ok := argument.(string)
	if !ok || !json.Valid([]byte(text)) {
		return nil, errCode
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}
