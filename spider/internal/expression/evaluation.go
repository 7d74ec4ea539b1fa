package expression

import (
	"errors"
	"unicode/utf8"
)

// Work is counted in bytes that are read or made, so one limit bounds both time and memory.
const (
	maxWork  = 128 << 20
	stepCost = 64 // of a call, or of an element of a list or an object
	maxDepth = 1000
)

// ErrLimit is the error of an evaluation that does too much work.
var ErrLimit = errors.New("the expression is over its limit of 2 million steps or 128 MiB of text")

// An evaluation is one run of a program.
type evaluation struct {
	variables map[string]any
	work      int
}

// spend counts count units of work of a size each, before they are done.
func (e *evaluation) spend(count, size int) error {
	if size > 0 && count > (maxWork-e.work)/size {
		e.work = maxWork + 1
		return ErrLimit
	}
	e.work += count * size
	return nil
}

func (e *evaluation) exceeded() bool { return e.work > maxWork }

// checkJSON counts everything in a value, and checks that it can be written as JSON. A list
// that is in the value many times counts each time, as it does when it is written or compared.
func (e *evaluation) checkJSON(value any, depth int) error {
	if depth > maxDepth {
		return errors.New("a value is nested over 1,000 deep")
	}
	if err := e.spend(1, stepCost+sizeOf(value)); err != nil {
		return err
	}
	switch value := value.(type) {
	case string:
		if !utf8.ValidString(value) {
			return errors.New("the result has bytes that are not text; encode them with toBase64")
		}
	case []any:
		for _, element := range value {
			if err := e.checkJSON(element, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		for name, member := range value {
			if err := e.spend(1, len(name)); err != nil {
				return err
			}
			if err := e.checkJSON(member, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
