// Package form reads a page's forms and submits them by HTML's form submission
// algorithm, as a browser without scripts does.
package form

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/dom"
)

// Form is a <form> and the controls that it owns.
type Form struct {
	node     *html.Node
	controls []*html.Node // in tree order
	charset  string       // of the page
}

// Find returns the forms that a selector matches in a page's UTF-8 text, or that are
// inside what it matches. charset names the encoding that the page came in. Forms in
// a <template> come last.
func Find(text []byte, charset string, selector dom.Selector) ([]*Form, error) {
	root, err := dom.Parse(markSections(text))
	if err != nil {
		return nil, err
	}
	selected := map[*html.Node]bool{}
	for _, n := range selector.All(root) {
		selected[n.Unwrap()] = true
	}
	var found []*Form
	trees := []*html.Node{root.Unwrap()}
	for i := 0; i < len(trees); i++ {
		t := &tree{byID: map[string]*html.Node{}}
		t.read(trees[i])
		trees = append(trees, t.templates...)
		owned := t.controlsByOwner()
		for _, n := range t.forms {
			if selected[n] || hasAncestor(n, selected) {
				found = append(found, &Form{node: n, controls: owned[n], charset: charset})
			}
		}
	}
	return found, nil
}

// Names returns the names of the form's controls, in order.
func (f *Form) Names() (names []string) {
	for _, control := range f.controls {
		if name := attr(control, "name"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// HasPassword reports whether the form asks for a password.
func (f *Form) HasPassword() bool {
	return slices.ContainsFunc(f.controls, func(n *html.Node) bool { return kind(n) == "password" && !isDisabled(n) })
}

// HTML's parser gives a control to the last <form> that it opened, until it reads
// </form>. That holds even if the form's element has ended, as one between a table's
// rows does at once. The tree does not show this, so markSections first writes two
// attributes into each tag of a form or a control.
const (
	sectionAttr = "trawl-section" // how many </form> tags come before it
	offsetAttr  = "trawl-offset"  // where it is in the page
)

func markSections(text []byte) []byte {
	var marked bytes.Buffer
	var section, templates int
	tokens := html.NewTokenizer(bytes.NewReader(text))
	for {
		token := tokens.Next()
		if token == html.ErrorToken {
			return marked.Bytes()
		}
		raw := tokens.Raw()
		name, _ := tokens.TagName()
		tag := atom.Lookup(name)
		switch {
		case token == html.EndTagToken:
			if tag == atom.Form && templates == 0 {
				section++
			}
			if tag == atom.Template && templates > 0 {
				templates--
			}
		case tag == atom.Template:
			templates++
		case tag == atom.Noscript, token == html.SelfClosingTagToken && (tag == atom.Title || tag == atom.Style):
			tokens.NextIsNotRawText() // scripts are off, and SVG has empty titles
		case templates == 0 && (tag == atom.Form || isControl(tag)):
			nameEnd := len("<") + len(name)
			marked.Write(raw[:nameEnd])
			marked.WriteString(" " + sectionAttr + `="` + strconv.Itoa(section) + `"`)
			marked.WriteString(" " + offsetAttr + `="` + strconv.Itoa(marked.Len()) + `"`)
			raw = raw[nameEnd:]
		}
		marked.Write(raw)
	}
}

// tree holds what matters to forms in a document, or in the content of a template.
type tree struct {
	forms, controls, templates []*html.Node
	byID                       map[string]*html.Node // the first element with each id
}

func (t *tree) read(parent *html.Node) {
	for n := range parent.ChildNodes() {
		if id := attr(n, "id"); id != "" && t.byID[id] == nil {
			t.byID[id] = n
		}
		switch tag := tagOf(n); {
		case tag == atom.Template:
			t.templates = append(t.templates, n)
			continue
		case tag == atom.Form:
			t.forms = append(t.forms, n)
		case isControl(tag):
			t.controls = append(t.controls, n)
		}
		t.read(n)
	}
}

func (t *tree) controlsByOwner() map[*html.Node][]*html.Node {
	bySection := map[string]*html.Node{}
	for _, form := range t.forms {
		if section, marked := lookup(form, sectionAttr); marked {
			bySection[section] = form
		}
	}
	owned := map[*html.Node][]*html.Node{}
	for _, control := range t.controls {
		owner := bySection[attr(control, sectionAttr)]
		if id, named := lookup(control, "form"); named {
			owner = t.byID[id]
		} else if owner == nil || offset(owner) > offset(control) {
			owner = closest(control, atom.Form)
		}
		owned[owner] = append(owned[owner], control)
	}
	return owned
}

func offset(n *html.Node) int {
	at, _ := strconv.Atoi(attr(n, offsetAttr)) // markSections wrote it
	return at
}

func isControl(tag atom.Atom) bool {
	return tag == atom.Input || tag == atom.Button || tag == atom.Select || tag == atom.Textarea
}

// tagOf returns the name of an HTML element, and 0 for any other node.
func tagOf(n *html.Node) atom.Atom {
	if n.Type != html.ElementNode || n.Namespace != "" {
		return 0
	}
	return n.DataAtom
}

func closest(n *html.Node, tag atom.Atom) *html.Node {
	for ancestor := range n.Ancestors() {
		if tagOf(ancestor) == tag {
			return ancestor
		}
	}
	return nil
}

func hasAncestor(n *html.Node, among map[*html.Node]bool) bool {
	for ancestor := range n.Ancestors() {
		if among[ancestor] {
			return true
		}
	}
	return false
}

func lookup(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func attr(n *html.Node, name string) string {
	value, _ := lookup(n, name)
	return value
}

func has(n *html.Node, name string) bool {
	_, found := lookup(n, name)
	return found
}

// keyword returns an attribute whose letter case does not matter.
func keyword(n *html.Node, name string) string { return strings.ToLower(attr(n, name)) }
