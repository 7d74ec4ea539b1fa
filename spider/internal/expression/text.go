package expression

import (
	"cmp"
	"encoding/json"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// toText takes a number as its digits, so that md5(page) needs no conversion.
func toText(value any) (string, error) {
	switch value := value.(type) {
	case string:
		return value, nil
	case json.Number:
		return string(value), nil
	}
	return "", wrongType("text", value)
}

// onTexts makes a function whose arguments are all text.
func onTexts(f func(e *evaluation, args []string) (any, error)) implementation {
	return func(e *evaluation, args []any) (_ any, err error) {
		texts := make([]string, len(args))
		for i, arg := range args {
			if texts[i], err = toText(arg); err != nil {
				return nil, err
			}
		}
		return f(e, texts)
	}
}

// onText makes a function of one text, whose result is at most three times as long.
func onText(f func(string) string) implementation {
	return onTexts(func(e *evaluation, args []string) (any, error) {
		if err := e.spend(len(args[0]), 2); err != nil {
			return nil, err
		}
		return f(args[0]), nil
	})
}

func onTextPair[T any](f func(a, b string) T) implementation {
	return onTexts(func(_ *evaluation, args []string) (any, error) { return f(args[0], args[1]), nil })
}

func trim(e *evaluation, args []string) (any, error) {
	if len(args) == 1 {
		return strings.TrimSpace(args[0]), nil
	}
	if err := e.spend(len(args[0]), len(args[1])/16); err != nil {
		return nil, err
	}
	return strings.Trim(args[0], args[1]), nil
}

// split gives no parts for an empty text.
func split(e *evaluation, args []string) (any, error) {
	parts := []any{}
	if err := e.spend(strings.Count(args[0], args[1]), stepCost); err != nil || args[0] == "" {
		return parts, err
	}
	for part := range strings.SplitSeq(args[0], args[1]) {
		parts = append(parts, part)
	}
	return parts, nil
}

func replace(e *evaluation, args []string) (any, error) {
	if err := e.spend(strings.Count(args[0], args[1]), len(args[2])+4); err != nil {
		return nil, err
	}
	return strings.ReplaceAll(args[0], args[1], args[2]), nil
}

func repeat(e *evaluation, args []any) (any, error) {
	text, errText := toText(args[0])
	count, errCount := toInt(args[1])
	count = max(count, 0)
	if err := cmp.Or(errText, errCount, e.spend(count, len(text))); err != nil {
		return nil, err
	}
	return strings.Repeat(text, count), nil
}

// join leaves out nulls.
func join(e *evaluation, args []any) (any, error) {
	list, err := e.toList(args[0])
	var separator string
	if err == nil && len(args) > 1 {
		separator, err = toText(args[1])
	}
	if err != nil {
		return nil, err
	}
	var parts []string
	for _, element := range withoutNulls(list) {
		part, err := e.format(element)
		if err := cmp.Or(err, e.spend(1, len(part)+len(separator))); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, separator), nil
}

// A pattern is a regex with the work that it may do for each byte.
type pattern struct {
	regex *regexp.Regexp
	cost  int
	// resumed is the regex after any one character, which gives ^ and \b their context.
	resumed *regexp.Regexp
}

func compilePattern(source string) (pattern, error) {
	regex, err := regexp.Compile(source)
	if err != nil {
		return pattern{}, err
	}
	tree, _ := syntax.Parse(source, syntax.Perl) // it has just been compiled
	program, _ := syntax.Compile(tree.Simplify())
	resumed, err := regexp.Compile(`(?s:.)(?:` + tree.String() + `)`)
	return pattern{regex, len(program.Inst), resumed}, err
}

// spendOnSearches counts the work of finding every match. One search reads the text at most
// once, but each may read all the rest of it, as those of `a*b|a` do in "aaaa".
func (e *evaluation) spendOnSearches(p pattern, text string) error {
	regex := p.regex
	for from, end := 0, 0; ; regex = p.resumed {
		rest := strings.NewReader(text[from:])
		at := regex.FindReaderIndex(rest)
		if err := e.spend(int(rest.Size())-rest.Len(), p.cost); err != nil || at == nil {
			return err
		}
		if from+at[1] == len(text) {
			return nil
		}
		if from+at[1] > end {
			end = from + at[1]
		} else { // an empty match, after which the search moves on by one character
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		_, size := utf8.DecodeLastRuneInString(text[:end])
		from = end - size
	}
}

func matches(e *evaluation, args []any) (any, error) {
	p := args[1].(pattern)
	text, err := toText(args[0])
	if err := cmp.Or(err, e.spend(len(text), p.cost)); err != nil {
		return nil, err
	}
	return p.regex.MatchString(text), nil
}

func replaceRegex(e *evaluation, args []any) (any, error) {
	p := args[1].(pattern)
	text, errText := toText(args[0])
	template, errTemplate := toText(args[2])
	// Each $ in the template may copy the whole text once, in parts.
	copies := strings.Count(template, "$")
	if err := cmp.Or(errText, errTemplate, e.spend(len(text)+1, copies+len(template))); err != nil {
		return nil, err
	}
	if err := e.spendOnSearches(p, text); err != nil {
		return nil, err
	}
	return p.regex.ReplaceAllString(text, template), nil
}
