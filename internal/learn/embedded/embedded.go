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
	"github.com/trawl/trawl/internal/web/jsliteral"
	"github.com/trawl/trawl/internal/web/structured"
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
func Documents(s page.Scope) []Document {
	type key struct {
		each  string
		index int
	}
	return page.Memo(s.Page, key{s.Each.String(), s.Index}, func() []Document { return documents(s) })
}

func documents(s page.Scope) (all []Document) {
	if s.Node == nil {
		if rows := valuesOfRows(s); s.Index < len(rows) {
			return []Document{{Value: rows[s.Index][0]}}
		}
		return nil
	}
	var hasJSONLD bool
	for n := range s.Node.Descendants() {
		switch {
		case structured.IsJSONLD(n) && !s.IsRow():
			hasJSONLD = true
		case n.DataAtom == atom.Script && n.FirstChild != nil:
			all = append(all, inScript(n)...)
		}
		all = append(all, inAttributes(n, "")...)
	}
	if hasJSONLD {
		// Microdata and Open Graph are left out, since a CSS selector reads them more plainly.
		if data, err := structured.Read(s.Node, s.Page.URL); err == nil {
			all = append(all, Document{&rule.Rule{Page: "structured"}, map[string]any{"jsonld": data["jsonld"]}, 0.8})
		}
	}
	return append(all, inAttributes(s.Node, ":scope")...)
}

// valuesOfRows returns the JSON of a scope and of the other rows of its list.
func valuesOfRows(s page.Scope) [][]any {
	type key struct{ each string }
	return page.Memo(s.Page, key{s.Each.String()}, func() [][]any {
		reader, err := page.NewReader(s.Each, []rule.Field{{{JSON: "$"}}})
		if err != nil {
			return nil // then the rule has no rows
		}
		return reader.Read(s.Page)
	})
}

var (
	simpleID = regexp.MustCompile(`^[A-Za-z_][A-Za-z_-]*$`)
	variable = regexp.MustCompile(`[A-Za-z_$][\w$.]{2,}$`)
)

func inScript(n *html.Node) (all []Document) {
	const maxAssignments, maxName = 20, 80
	text := n.FirstChild.Data
	if value, ok := decode(text); ok {
		if id := page.Attr(n, "id"); simpleID.MatchString(id) {
			return []Document{{&rule.Rule{CSS: "script#" + id}, value, 1.1}}
		}
		return []Document{{&rule.Rule{CSS: "script"}, value, 1.6}}
	}
	for rest := text; len(all) < maxAssignments; {
		before, after, found := strings.Cut(rest, "=")
		if !found {
			break
		}
		rest = strings.TrimSpace(after)
		if !strings.HasPrefix(rest, "{") && !strings.HasPrefix(rest, "[") && !strings.HasPrefix(rest, "JSON.parse(") {
			continue
		}
		name := variable.FindString(strings.TrimSpace(before[max(len(before)-maxName, 0):]))
		if name == "" {
			continue
		}
		value, _ := jsliteral.Parse(rest, nil) // code that is no literal has no leaves
		all = append(all, Document{&rule.Rule{CSS: "script", Regex: `(?s)` + regexp.QuoteMeta(name) + `\s*=\s*(.*)`, As: "js"}, value, 1.6})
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
