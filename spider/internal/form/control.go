package form

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/text/unicode/bidi"
)

const asciiSpace = " \t\n\f\r"

func isSpace(r rune) bool { return strings.ContainsRune(asciiSpace, r) }

// kind returns a control's type, or "select" or "textarea".
func kind(n *html.Node) string {
	declared := keyword(n, "type")
	switch n.DataAtom {
	case atom.Select, atom.Textarea:
		return n.Data
	case atom.Button:
		if declared == "submit" || declared == "reset" || declared == "button" {
			return declared
		}
		if has(n, "command") || has(n, "commandfor") || tagOf(n.Parent) == atom.Select {
			return "button"
		}
		return "submit"
	}
	switch declared {
	case "hidden", "search", "tel", "url", "email", "password", "date", "month", "week", "time", "datetime-local",
		"number", "range", "color", "checkbox", "radio", "file", "submit", "image", "reset", "button":
		return declared
	}
	return "text"
}

func isSubmitButton(n *html.Node) bool { return kind(n) == "submit" || kind(n) == "image" }

// isDisabled reports whether a control is disabled, by itself or by a fieldset. A
// fieldset does not disable what is in its first legend.
func isDisabled(control *html.Node) bool {
	if has(control, "disabled") {
		return true
	}
	child := control
	for parent := range control.Ancestors() {
		if tagOf(parent) == atom.Fieldset && has(parent, "disabled") && child != firstLegend(parent) {
			return true
		}
		child = parent
	}
	return false
}

func firstLegend(fieldset *html.Node) *html.Node {
	for n := range fieldset.ChildNodes() {
		if tagOf(n) == atom.Legend {
			return n
		}
	}
	return nil
}

// selectedValues returns what a <select> submits.
func selectedValues(menu *html.Node) (values []string) {
	var selected []*html.Node
	var firstEnabled *html.Node
	for n := range menu.Descendants() {
		if tagOf(n) != atom.Option || closest(n, atom.Template) != closest(menu, atom.Template) {
			continue
		}
		if has(n, "selected") {
			selected = append(selected, n)
		}
		if firstEnabled == nil && !isDisabledOption(n) {
			firstEnabled = n
		}
	}
	switch {
	case has(menu, "multiple"):
	case len(selected) > 0:
		selected = selected[len(selected)-1:]
	case firstEnabled != nil && displaySize(menu) <= 1:
		selected = append(selected, firstEnabled)
	}
	for _, option := range selected {
		if !isDisabledOption(option) {
			values = append(values, optionValue(option))
		}
	}
	return values
}

func displaySize(menu *html.Node) int {
	text := strings.TrimPrefix(strings.TrimLeft(attr(menu, "size"), asciiSpace), "+")
	rest := strings.TrimLeft(text, "0123456789")
	size, _ := strconv.Atoi(strings.TrimSuffix(text, rest)) // 0 if there is no number
	return size
}

func isDisabledOption(option *html.Node) bool {
	group := closest(option, atom.Optgroup)
	return has(option, "disabled") || group != nil && has(group, "disabled")
}

func optionValue(option *html.Node) string {
	if value, given := lookup(option, "value"); given {
		return value
	}
	return strings.Join(strings.FieldsFunc(textOf(option), isSpace), " ")
}

// textOf returns the text in an element, without scripts.
func textOf(element *html.Node) string {
	var text strings.Builder
	for n := range element.Descendants() {
		if n.Type == html.TextNode && n.Parent.DataAtom != atom.Script {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}

// sendsDirection reports whether the dirname attribute applies to a control.
func sendsDirection(control *html.Node) bool {
	switch kind(control) {
	case "textarea", "hidden", "text", "search", "tel", "url", "email", "password", "submit":
		return control.DataAtom != atom.Button && attr(control, "dirname") != ""
	}
	return false
}

// direction returns "ltr" or "rtl" for a control with a value.
func direction(control *html.Node, value string) string {
	for n := control; n != nil; n = n.Parent {
		switch dir := keyword(n, "dir"); {
		case dir == "ltr", dir == "rtl":
			return dir
		case dir == "auto" && n == control:
			return textDirection(value)
		case dir == "auto", tagOf(n) == atom.Bdi:
			return textDirection(textOf(n))
		case n == control && kind(control) == "tel":
			return "ltr"
		}
	}
	return "ltr"
}

// textDirection returns the direction of the first letter that has one.
func textDirection(text string) string {
	for _, r := range text {
		properties, _ := bidi.LookupRune(r)
		switch properties.Class() {
		case bidi.L:
			return "ltr"
		case bidi.R, bidi.AL:
			return "rtl"
		}
	}
	return "ltr"
}
