package expression

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

func operator(symbol string) function {
	switch symbol {
	case "==", "!=":
		return function{nulls: true, call: func(e *evaluation, args []any) (any, error) {
			same, err := e.equal(args[0], args[1])
			return same == (symbol == "=="), err
		}}
	case "<", "<=", ">", ">=":
		return function{call: func(_ *evaluation, args []any) (any, error) {
			order, err := compare(args[0], args[1])
			return strings.Contains(symbol, []string{"<", "=", ">"}[order+1]), err
		}}
	case "in":
		return function{call: func(e *evaluation, args []any) (any, error) { return e.contains(args[1], args[0]) }}
	case "contains":
		return function{call: func(e *evaluation, args []any) (any, error) { return e.contains(args[0], args[1]) }}
	case "startsWith":
		return function{call: onTextPair(strings.HasPrefix)}
	case "endsWith":
		return function{call: onTextPair(strings.HasSuffix)}
	case "..":
		return function{call: sequence}
	case "+":
		return function{call: add}
	}
	return function{call: func(_ *evaluation, args []any) (any, error) { return calculate(symbol, args[0], args[1]) }}
}

// add adds numbers, and joins texts or lists.
func add(e *evaluation, args []any) (any, error) {
	if typeOf(args[0]) != typeOf(args[1]) {
		return nil, fmt.Errorf("cannot add %s and %s; convert one with string(), int() or float()", typeOf(args[0]), typeOf(args[1]))
	}
	switch left := args[0].(type) {
	case string:
		return left + args[1].(string), nil
	case []any:
		right := args[1].([]any)
		if err := e.spend(len(left)+len(right), stepCost); err != nil {
			return nil, err
		}
		return append(append([]any{}, left...), right...), nil
	}
	return calculate("+", args[0], args[1])
}

// compare orders two numbers or two texts.
func compare(a, b any) (int, error) {
	if typeOf(a) != typeOf(b) {
		return 0, fmt.Errorf("cannot compare %s with %s; convert one with string(), int() or float()", typeOf(a), typeOf(b))
	}
	if text, ok := a.(string); ok {
		return strings.Compare(text, b.(string)), nil
	}
	x, y, err := toRats(a, b)
	if err != nil {
		return 0, err
	}
	return x.Cmp(y), nil
}

func (e *evaluation) equal(a, b any) (bool, error) {
	if err := e.spend(1, stepCost+sizeOf(a)); err != nil || typeOf(a) != typeOf(b) {
		return false, err
	}
	switch a := a.(type) {
	case json.Number:
		order, err := compare(a, b)
		return order == 0, err
	case []any:
		b := b.([]any)
		for i := range min(len(a), len(b)) {
			if same, err := e.equal(a[i], b[i]); !same || err != nil {
				return false, err
			}
		}
		return len(a) == len(b), nil
	case map[string]any:
		b := b.(map[string]any)
		for name, value := range a {
			other, has := b[name]
			if same, err := e.equal(value, other); !has || !same || err != nil {
				return false, err
			}
		}
		return len(a) == len(b), nil
	}
	return a == b, nil
}

// contains looks for an element in a list, a name in an object, or a part of a text.
func (e *evaluation) contains(whole, part any) (bool, error) {
	if list, ok := whole.([]any); ok {
		for _, element := range list {
			if same, err := e.equal(element, part); same || err != nil {
				return same, err
			}
		}
		return false, nil
	}
	name, err := toText(part)
	if err != nil {
		return false, err
	}
	if object, ok := whole.(map[string]any); ok {
		_, has := object[name]
		return has, nil
	}
	text, err := toText(whole)
	return strings.Contains(text, name), err
}

// member gives null for what is not there. A negative index counts from the end.
func member(_ *evaluation, args []any) (any, error) {
	switch whole := args[0].(type) {
	case map[string]any:
		name, err := toText(args[1])
		return whole[name], err
	case []any:
		i, err := toInt(args[1])
		if i < 0 {
			i += len(whole)
		}
		if err != nil || i < 0 || i >= len(whole) {
			return nil, err
		}
		return whole[i], nil
	}
	return nil, wrongType("an object or a list", args[0])
}

// slice takes a part of a list, or of a text's characters.
func slice(e *evaluation, args []any) (any, error) {
	switch whole := args[0].(type) {
	case nil:
		return nil, nil
	case []any:
		return between(whole, args[1:])
	case string:
		if err := e.spend(len(whole), 4); err != nil {
			return nil, err
		}
		part, err := between([]rune(whole), args[1:])
		return string(part), err
	}
	return nil, wrongType("text or a list", args[0])
}

func between[T any](whole []T, bounds []any) ([]T, error) {
	at := []int{0, len(whole)}
	for side, bound := range bounds {
		if bound == nil {
			continue
		}
		i, err := toInt(bound)
		if err != nil {
			return nil, err
		}
		if i < 0 {
			i += len(whole)
		}
		at[side] = min(max(i, 0), len(whole))
	}
	return slices.Clip(whole[at[0]:max(at[0], at[1])]), nil
}
