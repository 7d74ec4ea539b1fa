package jsliteral

import (
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/trawl/trawl/internal/limits/work"
)

// tokens is a lexer at a token that is no white space or comment. At the end of the text,
// or of its valid part, that is js.ErrorToken.
type tokens struct {
	kind      js.TokenType
	text      string
	onNewLine bool

	input *parse.Input
	lexer *js.Lexer
	meter *work.Meter
}

func newTokens(text string, meter *work.Meter) *tokens {
	input := parse.NewInputString(text)
	t := &tokens{input: input, lexer: js.NewLexer(input), meter: meter}
	t.next()
	return t
}

func (t *tokens) next() {
	t.meter.Check()
	previous := t.kind
	t.onNewLine = false
	for {
		kind, text := t.lexer.Next()
		switch kind {
		case js.LineTerminatorToken, js.CommentLineTerminatorToken:
			t.onNewLine = true
			continue
		case js.WhitespaceToken, js.CommentToken:
			continue
		case js.DivToken, js.DivEqToken:
			if !endsOperand(previous) {
				kind, text = t.lexer.RegExp()
			}
		}
		t.kind, t.text = kind, string(text)
		return
	}
}

// endsOperand reports whether a slash after a token divides, and does not begin a regex.
func endsOperand(kind js.TokenType) bool {
	return js.IsNumeric(kind) || js.IsIdentifier(kind) || isCloser(kind) || kind == js.StringToken || kind == js.IncrToken || kind == js.DecrToken
}

func isSeparator(kind js.TokenType) bool { return kind == js.CommaToken || kind == js.SemicolonToken }

func isCloser(kind js.TokenType) bool {
	return kind == js.CloseBraceToken || kind == js.CloseBracketToken || kind == js.CloseParenToken
}

// take returns the token's text, and moves on.
func (t *tokens) take() string {
	text := t.text
	t.next()
	return text
}

// accept moves on if the token is of a kind.
func (t *tokens) accept(kind js.TokenType) bool {
	if t.kind != kind {
		return false
	}
	t.next()
	return true
}

// skipCode moves to the next comma, semicolon or closing bracket that is not inside other brackets.
func (t *tokens) skipCode() error {
	for depth := 0; depth > 0 || !isSeparator(t.kind) && !isCloser(t.kind); t.next() {
		switch t.kind {
		case js.ErrorToken:
			return errIncomplete
		case js.OpenBraceToken, js.OpenBracketToken, js.OpenParenToken, js.TemplateStartToken:
			depth++
		case js.CloseBraceToken, js.CloseBracketToken, js.CloseParenToken, js.TemplateEndToken:
			depth--
		}
	}
	return nil
}
