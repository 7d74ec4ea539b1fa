package form

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A Part is a piece of text, or the name of a secret that is filled in later.
type Part struct {
	Text   string
	Secret bool
}

// Entry is a name and a value that a form sends.
type Entry struct {
	Name  string
	Value []Part
	file  bool // it stands for a file input with no file
}

func textEntry(name, value string) Entry { return Entry{Name: name, Value: []Part{{Text: value}}} }

// text returns the value without its secrets.
func (e Entry) text() string {
	var text strings.Builder
	for _, part := range e.Value {
		if !part.Secret {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// Submission is what a form sends.
type Submission struct {
	Method  string // "get", "post" or "dialog"; "" if the form names none of them
	Action  string // a reference; "" means the page's own URL, whatever its <base>
	Encoder Encoder
	Entries []Entry
}

// Submit fills in the form and presses a button: the one that the values name, or else
// the first that is enabled. The values of a name replace all that the form has for
// it, and those for which it has no control come last.
func (f *Form) Submit(values []Entry) Submission {
	button := f.submitter(values)
	setting := func(name string) string {
		if button != nil && has(button, "form"+name) {
			return attr(button, "form"+name)
		}
		return attr(f.node, name)
	}
	s := Submission{Action: trim(setting("action")), Encoder: Encoder{Type: URLEncoded, Charset: f.pickCharset()}}
	if method := strings.ToLower(setting("method")); method == "get" || method == "post" || method == "dialog" {
		s.Method = method
	}
	if enctype := strings.ToLower(setting("enctype")); enctype == multipart || enctype == plainText {
		s.Encoder.Type = enctype
	}
	s.Entries = f.entries(button, s.Encoder.Charset, values)
	return s
}

func (f *Form) submitter(values []Entry) *html.Node {
	var first, named *html.Node
	for _, control := range f.controls {
		if !isSubmitButton(control) {
			continue
		}
		name := attr(control, "name")
		for _, given := range values {
			if given.Name == name && given.text() == attr(control, "value") {
				return control
			}
			if named == nil && (given.Name == name || kind(control) == "image" && given.Name == name+".x") {
				named = control
			}
		}
		if first == nil && !isDisabled(control) {
			first = control
		}
	}
	if named != nil {
		return named
	}
	return first
}

// entries constructs the entry list.
func (f *Form) entries(submitter *html.Node, charset string, values []Entry) (list []Entry) {
	given := map[string][]Entry{}
	for _, e := range values {
		given[e.Name] = append(given[e.Name], e)
	}
	placed := map[string]bool{}
	place := func(name string) {
		if !placed[name] {
			list = append(list, given[name]...)
		}
		placed[name] = true
	}
	checked := f.checkedRadios()
	for _, control := range f.controls {
		name := attr(control, "name")
		switch {
		case isSubmitButton(control) && control != submitter:
			continue
		case control != submitter && (isDisabled(control) || closest(control, atom.Datalist) != nil):
			continue
		case kind(control) == "radio" && control != checked[name] && given[name] == nil:
			continue
		}
		presets := presetEntries(control, charset)
		if kind(control) != "image" && given[name] != nil {
			presets = given[name][:1]
		}
		for _, e := range presets {
			if given[e.Name] != nil {
				place(e.Name)
			} else {
				list = append(list, e)
			}
		}
		if len(presets) > 0 && sendsDirection(control) {
			dirname := attr(control, "dirname")
			if given[dirname] == nil {
				list = append(list, textEntry(dirname, direction(control, presets[0].text())))
			}
		}
	}
	for _, e := range values {
		place(e.Name)
	}
	return list
}

// checkedRadios returns the checked button of each group. Checking one unchecks the earlier ones.
func (f *Form) checkedRadios() map[string]*html.Node {
	checked := map[string]*html.Node{}
	for _, control := range f.controls {
		if kind(control) == "radio" && has(control, "checked") {
			checked[attr(control, "name")] = control
		}
	}
	return checked
}

// presetEntries returns what a control sends if it is left as it is.
func presetEntries(control *html.Node, charset string) (entries []Entry) {
	name := attr(control, "name")
	value, hasValue := lookup(control, "value")
	switch controlKind := kind(control); {
	case controlKind == "image":
		if name != "" {
			name += "."
		}
		return []Entry{textEntry(name+"x", "0"), textEntry(name+"y", "0")}
	case name == "", controlKind == "reset", controlKind == "button":
		return nil
	case controlKind == "select":
		for _, option := range selectedValues(control) {
			entries = append(entries, textEntry(name, option))
		}
		return entries
	case controlKind == "file":
		return []Entry{{Name: name, file: true}}
	case controlKind == "checkbox", controlKind == "radio":
		if !has(control, "checked") {
			return nil
		}
		if !hasValue {
			value = "on"
		}
	case controlKind == "submit" && control.DataAtom == atom.Input && !hasValue:
		value = "Submit" // the label that a browser gives it
	case controlKind == "hidden" && strings.EqualFold(name, "_charset_"):
		value = officialName(charset)
	case controlKind == "textarea":
		value = textOf(control)
	default:
		value = sanitizedValue(control)
	}
	return []Entry{textEntry(name, value)}
}
