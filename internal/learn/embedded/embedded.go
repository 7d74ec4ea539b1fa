// Package embedded finds the JSON in a page, and the paths to its values.
package embedded

import (
	"encoding/json"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/learn/page"
	"github.com/trawl/trawl/internal/learn/rule"
)

// A Document is a JSON value in a scope.
type Document struct {
	// Source is the "in" of a rule that reads it. It is nil if the scope itself is the value.
	Source *rule.Rule
	Value  any
	Cost   float64
}

// Rule returns the rule that reads a path in the document.
func (d Document) Rule(path Path) rule.Rule { return rule.Rule{In: d.Source, JSON: path.String()} }

// Documents returns the JSON in a scope: the scope itself, or its scripts and attributes.
func Documents(s page.Scope) (all []Document) {
	if s.Node == nil {
		values, err := page.Read([]page.Scope{s}, []rule.Field{{{JSON: "$"}}})
		if err != nil {
			return nil
		}
		return []Document{{Value: values[0][0]}}
	}
	for n := range s.Node.Descendants() {
		if n.DataAtom == atom.Script && n.FirstChild != nil {
			all = append(all, inScript(n)...)
		}
		all = append(all, inAttributes(n, "")...)
	}
	return append(all, inAttributes(s.Node, ":scope")...)
}

var (
	simpleID   = regexp.MustCompile(`^[A-Za-z_][A-Za-z_-]*$`)
	assignment = regexp.MustCompile(`([A-Za-z_$][\w$.]{2,60})\s*=\s*[{\[]`)
)

func inScript(n *html.Node) (all []Document) {
	text := n.FirstChild.Data
	if value, ok := decode(text); ok {
		doc := Document{Source: &rule.Rule{CSS: "script"}, Value: value, Cost: 1.6}
		switch kind := page.Attr(n, "type"); {
		case kind == "application/ld+json":
			doc.Source.CSS, doc.Cost = `script[type="application/ld+json"]`, 0.9
		case simpleID.MatchString(page.Attr(n, "id")):
			doc.Source.CSS, doc.Cost = "script#"+page.Attr(n, "id"), 1.1
		}
		return []Document{doc}
	}
	const maxAssignments = 20
	for _, at := range assignment.FindAllStringSubmatchIndex(text, maxAssignments) {
		if value, ok := decode(text[at[1]-1:]); ok {
			name := regexp.QuoteMeta(text[at[2]:at[3]])
			source := &rule.Rule{CSS: "script", Regex: name + `\s*=\s*(\{.*\}|\[.*\])`}
			all = append(all, Document{source, value, 1.6})
		}
	}
	return all
}

// inAttributes returns the JSON in an element's data attributes. css selects the element, if it is not "".
func inAttributes(n *html.Node, css string) (all []Document) {
	for _, a := range n.Attr {
		if !strings.HasPrefix(a.Key, "data-") || !simpleID.MatchString(a.Key) {
			continue
		}
		if value, ok := decode(a.Val); ok {
			all = append(all, Document{&rule.Rule{CSS: css + "[" + a.Key + "]", Attr: a.Key}, value, 1.6})
		}
	}
	return all
}

// decode reads the object or the list that a text begins with.
func decode(text string) (value any, ok bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return nil, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return value, err == nil
}
