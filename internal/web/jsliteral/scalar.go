package jsliteral

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

// maxNumber bounds the characters of a number that is not already JSON.
const maxNumber = 400

// escapes matches a run of \uXXXX, so that a surrogate pair stays together, or any other escape.
var escapes = regexp.MustCompile(`(?s)(?:\\u[[:xdigit:]]{4})+|\\(?:u\{[[:xdigit:]]{1,6}\}|x[[:xdigit:]]{2}|[0-3][0-7]{0,2}|[4-7][0-7]?|\r\n|.)`)

// number writes a numeric literal as JSON, with all its digits.
func number(literal string) (any, error) {
	if !strings.ContainsAny(literal, "eE") && json.Valid([]byte(literal)) {
		return json.Number(literal), nil
	}
	literal = strings.TrimSuffix(strings.ReplaceAll(literal, "_", ""), "n")
	if len(literal) > maxNumber {
		return nil, errCode
	}
	if whole, ok := new(big.Int).SetString(literal, 0); ok {
		return json.Number(whole.String()), nil
	}
	_, exponent, _ := strings.Cut(strings.ToLower(literal), "e")
	if len(strings.TrimLeft(exponent, "+-")) > 3 {
		return nil, errCode
	}
	exact, ok := new(big.Rat).SetString(literal) // a minifier writes 1e3 for 1000, and .5 for 0.5
	if !ok {
		return nil, errCode
	}
	places, _ := exact.FloatPrec()
	if places > maxNumber/20 || exact.Num().BitLen() > 100 { // it is shorter as it was
		mantissa, _ := strings.CutSuffix(strings.ToLower(literal), "e"+exponent)
		if json.Valid([]byte(mantissa)) {
			return json.Number(literal), nil
		}
	}
	return json.Number(exact.FloatString(places)), nil
}

// unquote returns the value of a string literal, or of a template without substitutions.
func unquote(literal string) string {
	text := literal[1 : len(literal)-1]
	if !strings.Contains(text, `\`) {
		return text
	}
	return escapes.ReplaceAllStringFunc(text, unescape)
}

func unescape(escape string) string {
	code := func(digits string, base int) rune {
		n, _ := strconv.ParseInt(digits, base, 32) // the pattern has matched them
		return rune(n)
	}
	switch body := escape[1:]; {
	case strings.HasPrefix(body, "u{"):
		return string(code(body[2:len(body)-1], 16))
	case body[0] == 'u' && len(body) > 1:
		var units []uint16
		for digits := range strings.SplitSeq(body[1:], `\u`) {
			units = append(units, uint16(code(digits, 16)))
		}
		return string(utf16.Decode(units))
	case body[0] == 'x' && len(body) > 1:
		return string(code(body[1:], 16))
	case '0' <= body[0] && body[0] <= '7':
		return string(code(body, 8))
	case strings.ContainsAny(body, "\r\n\u2028\u2029"): // the string continues on the next line
		return ""
	case strings.Contains("bfnrtv", body):
		return string("\b\f\n\r\t\v"[strings.Index("bfnrtv", body)])
	default:
		return body
	}
}
