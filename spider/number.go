package spider

import (
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/values"
	"github.com/trawl/trawl/internal/web/dom"
)

// machineAttrs hold values for programs, as every data-* attribute does. Others, such
// as title and alt, hold text for people.
var machineAttrs = []string{"content", "value", "datetime", "min", "max", "step", "low", "high", "optimum", "aria-valuenow", "aria-valuemin", "aria-valuemax"}

// numberAt reads the number of a match.
func (w *way) numberAt(p *page, m match) (any, error) {
	digits, err := w.readNumber(p.numberText(m), w.isMachineFormat(m))
	if err != nil {
		return nil, err
	}
	if w.add != nil {
		n, _ := new(big.Int).SetString(string(digits), 10) // it is all digits
		digits = json.Number(n.Add(n, w.add).String())
	}
	return digits, nil
}

func (p *page) numberText(m match) string {
	if m.isNode() {
		return values.NumberText(m.node)
	}
	return p.textAs(m, "text")
}

// readRange reads text as {"min": ..., "max": ...}. An open end is null.
func (w *way) readRange(text string) (any, error) {
	low, high, err := values.Range(text, w.locale)
	if err != nil {
		return nil, err
	}
	ends := record{{name: "min"}, {name: "max"}}
	for i, digits := range []string{low, high} {
		if digits != "" {
			ends[i].value = json.Number(digits)
		}
	}
	return ends, nil
}

// readNumber reads text as the way's type. In a machine format a plain number has no
// locale, but "1.299,00 €" is printed text wherever it is.
func (w *way) readNumber(text string, machine bool) (json.Number, error) {
	digits, err := "", values.ErrNone
	if machine {
		digits, err = values.Machine(text)
	}
	switch {
	case !errors.Is(err, values.ErrNone):
	case w.as == "int":
		digits, err = values.Int(text, w.locale)
	default:
		digits, err = values.Float(text, w.locale)
	}
	whole := !strings.Contains(digits, ".")
	switch {
	case err != nil:
		return "", err
	case w.as == "int" && !whole:
		return "", errors.New("it is not a whole number")
	case w.as == "float" && whole:
		digits += ".0" // so that a table gives the column the right type
	}
	return json.Number(digits), nil
}

// isMachineFormat reports whether a match was written for programs.
func (w *way) isMachineFormat(m match) bool {
	if m.printed {
		return false
	}
	if _, ok := m.value.(json.Number); ok {
		return true
	}
	if m.isNode() {
		if attr := m.node.AttrName(); attr != "" {
			return isMachineAttr(attr)
		}
		return m.node.IsXML()
	}
	inElement := m.element != dom.Node{}
	inScript := inElement && m.element.Name() == "script"
	switch {
	case w.regex != nil: // a part of a string is prose, unless the string is a program
		return inScript
	case w.attr != "":
		return isMachineAttr(w.attr)
	}
	return !w.external && (inScript || !inElement)
}

func isMachineAttr(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "data-") || slices.Contains(machineAttrs, name)
}

// regexText returns the text in which a regex looks for a value of a type.
func (p *page) regexText(m match, as string) string {
	if m.isNode() && (as == "int" || as == "float" || as == "range") {
		return values.SearchText(m.node)
	}
	return p.textAs(m, as)
}
