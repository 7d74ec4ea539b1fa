package structured

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// IsJSONLD reports whether n is a script that holds JSON-LD.
func IsJSONLD(n *html.Node) bool {
	if n.DataAtom != atom.Script {
		return false
	}
	mediaType, _, _ := strings.Cut(htmltree.TrimmedAttr(n, "type"), ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "application/ld+json")
}

// JSONLD returns the top-level items of one script, as Read has them. A script that
// cannot be read, or is past the limits, has none.
func JSONLD(script *html.Node) []Object {
	return readJSONLD(script, new(budget))
}

func readJSONLD(script *html.Node, size *budget) (items []Object) {
	if script.FirstChild == nil {
		return nil
	}
	text := script.FirstChild.Data
	if isEscapedAsHTML(text) {
		text = html.UnescapeString(text)
	}
	for _, value := range parseLoosely(text, size) {
		items = appendItems(items, value)
	}
	return items
}

// isEscapedAsHTML reports whether a template has written the script's quotes as "&quot;".
func isEscapedAsHTML(text string) bool {
	_, inside, _ := strings.Cut(text, "{")
	inside = strings.TrimSpace(inside)
	return strings.HasPrefix(inside, "&quot;") || strings.HasPrefix(inside, "&#34;")
}

// appendItems appends the objects in a value, looking into lists and graphs.
func appendItems(items []Object, value any) []Object {
	switch value := value.(type) {
	case []any:
		for _, member := range value {
			items = appendItems(items, member)
		}
	case Object:
		graph := value["@graph"]
		delete(value, "@graph")
		delete(value, "@context")
		if len(value) > 0 && (graph == nil || value["@type"] != nil) {
			items = append(items, value)
		}
		items = appendItems(items, graph)
	}
	return items
}

// shortTypes returns the value of "@type" with short names. A list of one becomes its member.
func shortTypes(value any) any {
	switch value := value.(type) {
	case string:
		return ShortName(value)
	case []any:
		for i, member := range value {
			value[i] = shortTypes(member)
		}
		if len(value) == 1 {
			return value[0]
		}
	}
	return value
}
