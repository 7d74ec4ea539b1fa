package expression

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"unicode/utf8"
)

// onList makes a function of a list, and counts a step for each element.
func onList(f func(e *evaluation, list []any) (any, error)) implementation {
	return func(e *evaluation, args []any) (any, error) {
		list, err := e.toList(args[0])
		if err != nil {
			return nil, err
		}
		return f(e, list)
	}
}

func (e *evaluation) toList(value any) ([]any, error) {
	list, ok := value.([]any)
	if !ok {
		return nil, wrongType("a list", value)
	}
	return list, e.spend(len(list), stepCost)
}

// onMembers makes a function that gives a value for each member of an object, sorted by name.
func onMembers(pick func(name string, value any) any) implementation {
	return func(e *evaluation, args []any) (any, error) {
		object, ok := args[0].(map[string]any)
		if !ok {
			return nil, wrongType("an object", args[0])
		}
		if err := e.spend(len(object), 4*stepCost); err != nil {
			return nil, err
		}
		list := make([]any, 0, len(object))
		for _, name := range slices.Sorted(maps.Keys(object)) {
			list = append(list, pick(name, object[name]))
		}
		return list, nil
	}
}

func startLoop(e *evaluation, args []any) (any, error) { return e.toList(args[0]) }

func newList(e *evaluation, args []any) (any, error) {
	return append([]any{}, args...), e.spend(len(args), stepCost)
}

// newObject takes names and values in turn.
func newObject(e *evaluation, args []any) (any, error) {
	object := make(map[string]any, len(args)/2)
	for entry := range slices.Chunk(args, 2) {
		name, err := toText(entry[0])
		if err != nil {
			return nil, err
		}
		object[name] = entry[1]
	}
	return object, e.spend(len(args)+4, stepCost)
}

// sequence gives the whole numbers from the first argument to the second.
func sequence(e *evaluation, args []any) (any, error) {
	from, errFrom := toInt(args[0])
	to, errTo := toInt(args[1])
	if err := cmp.Or(errFrom, errTo); err != nil || to < from {
		return []any{}, err
	}
	count := int(min(uint64(to)-uint64(from), math.MaxInt32-1)) + 1
	if err := e.spend(count, stepCost); err != nil {
		return nil, err
	}
	list := make([]any, count)
	for i := range list {
		list[i] = fromInt(from + i)
	}
	return list, nil
}

func length(_ *evaluation, args []any) (any, error) {
	switch value := args[0].(type) {
	case string:
		return fromInt(utf8.RuneCountInString(value)), nil
	case []any:
		return fromInt(len(value)), nil
	case map[string]any:
		return fromInt(len(value)), nil
	}
	return nil, wrongType("text, a list or an object", args[0])
}

func withoutNulls(list []any) []any {
	return slices.DeleteFunc(append([]any{}, list...), func(element any) bool { return element == nil })
}

// sortList sorts numbers or texts, and puts nulls last.
func sortList(e *evaluation, list []any) (any, error) {
	sorted := withoutNulls(list)
	var failed error
	slices.SortFunc(sorted, func(a, b any) (order int) {
		if failed == nil {
			failed = e.spend(1, stepCost+sizeOf(a)+sizeOf(b))
		}
		if failed == nil {
			order, failed = compare(a, b)
		}
		return order
	})
	return append(sorted, make([]any, len(list)-len(sorted))...), failed
}

func reverse(_ *evaluation, list []any) (any, error) {
	reversed := append([]any{}, list...)
	slices.Reverse(reversed)
	return reversed, nil
}

// uniq keeps the first of the elements that are written the same in JSON.
func uniq(e *evaluation, list []any) (any, error) {
	kept, seen := []any{}, map[string]bool{}
	for _, element := range list {
		key, err := e.toJSON(element)
		if err != nil {
			return nil, err
		}
		if !seen[key] {
			seen[key] = true
			kept = append(kept, element)
		}
	}
	return kept, nil
}

func flatten(e *evaluation, list []any) (any, error) {
	if err := e.checkJSON(list, 0); err != nil {
		return nil, err
	}
	return appendFlat([]any{}, list), nil
}

func appendFlat(flat, list []any) []any {
	for _, element := range list {
		if inner, ok := element.([]any); ok {
			flat = appendFlat(flat, inner)
		} else {
			flat = append(flat, element)
		}
	}
	return flat
}

func sum(e *evaluation, list []any) (total any, err error) {
	total = fromInt(0)
	for _, element := range withoutNulls(list) {
		if err = e.spend(1, sizeOf(total)+sizeOf(element)); err != nil {
			return nil, err
		}
		if total, err = calculate("+", total, element); err != nil {
			return nil, err
		}
	}
	return total, nil
}

// extreme makes min or max, which take several values or one list.
func extreme(direction int) implementation {
	return func(e *evaluation, args []any) (best any, err error) {
		if len(args) == 1 {
			if args, err = e.toList(args[0]); err != nil {
				return nil, err
			}
		}
		for _, candidate := range withoutNulls(args) {
			if best == nil {
				best = candidate
			}
			order, err := compare(candidate, best)
			if err := cmp.Or(err, e.spend(1, sizeOf(candidate)+sizeOf(best))); err != nil {
				return nil, err
			}
			if order == direction {
				best = candidate
			}
		}
		return best, nil
	}
}
