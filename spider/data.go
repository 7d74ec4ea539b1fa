package spider

import (
	"errors"
	"iter"

	"github.com/trawl/trawl/internal/web/jsliteral"
	"github.com/trawl/trawl/internal/web/labels"
	"github.com/trawl/trawl/internal/web/structured"
)

// isDataType reports whether a type gives lists and objects, in which a JSONPath can search.
func isDataType(as string) bool { return as == "json" || as == "js" || as == "pairs" || as == "table" }

// dataOf reads a match as one of those types.
func (p *page) dataOf(m match, as string, known labels.Known) (any, error) {
	switch as {
	case "js":
		return p.javaScript(m)
	case "pairs":
		return p.pairsOf(m, known)
	case "table":
		return p.tableOf(m)
	}
	return p.json(m)
}

// javaScript reads a match as a JavaScript literal. It keeps the last one, which fields often share.
func (p *page) javaScript(m match) (any, error) {
	text := p.textAs(m, "js")
	if m.whole { // JSONP is often served as text/html
		text = p.Text()
	}
	if last := &p.lastLiteral; last.text == text && last.value != nil {
		return last.value, nil
	}
	if err := errors.Join(p.limiter.CheckJSONValues(text), p.limiter.CheckJSONObjects(text)); err != nil {
		p.limiter.enforce(err)
		return nil, err
	}
	value, err := jsliteral.Parse(text, p.work)
	p.lastLiteral.text, p.lastLiteral.value = text, value
	return value, err
}

// structuredData returns the page's JSON-LD, microdata and Open Graph, or nil.
func (p *page) structuredData() any {
	if p.structured != nil {
		return p.structured
	}
	root, ok := p.tree(match{whole: true})
	if !ok {
		return nil
	}
	data, err := structured.Read(root.Unwrap(), p.URL)
	p.limiter.enforce(err)
	p.structured = data
	return data
}

// A place is the value of "in": a source, and the type that its matches are read as.
type place struct {
	*source
	as     string
	labels labels.Known
}

// find yields where to look. A match that is not of the type is left out.
func (in *place) find(p *page, at match) iter.Seq[match] {
	if in.as == "" || in.as == "json" { // a JSONPath decodes its place itself
		return in.source.find(p, at, "json", true)
	}
	return func(yield func(match) bool) {
		for m := range in.source.find(p, at, in.as, true) {
			value, err := p.dataOf(m, in.as, in.labels)
			if err != nil || value == nil {
				continue
			}
			if in.as != "js" {
				value = plain(value)
			}
			if !yield(match{value: value, printed: in.as != "js"}) {
				return
			}
		}
	}
}

// plain returns a value with a map in place of each record.
func plain(value any) any {
	switch value := value.(type) {
	case record:
		object := make(map[string]any, len(value))
		for _, e := range value {
			object[e.name] = plain(e.value)
		}
		return object
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = plain(element)
		}
		return list
	}
	return value
}
