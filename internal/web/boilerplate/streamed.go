package boilerplate

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// RestoreStreamed does what the scripts of a page that React streamed would do.
// Such a page has a <template id="B:0"> and a placeholder such as "Loading…" where
// a part belongs. The part follows later, in a <div hidden id="S:0">.
// source is the document's HTML.
func RestoreStreamed(document *html.Node, source []byte) {
	if !bytes.Contains(source, []byte("S:")) {
		return
	}
	places := map[string]*html.Node{}
	var parts []*html.Node
	for n := range document.Descendants() {
		switch {
		case n.DataAtom == atom.Template:
			places[htmltree.Attr(n, "id")] = n
		case n.DataAtom == atom.Div && strings.Contains(htmltree.Attr(n, "id"), "S:") && htmltree.Has(n, "hidden"):
			parts = append(parts, n)
		}
	}
	for _, part := range parts {
		prefix, number, _ := strings.Cut(htmltree.Attr(part, "id"), "S:")
		place := places[prefix+"B:"+number]
		if place == nil {
			place = places[prefix+"P:"+number]
		}
		if place != nil && isOutside(place, part, document) {
			moveInto(place, part)
		}
	}
}

// maxRestoredDepth keeps parts that are nested in each other from making a tree
// much deeper than the parser allows.
const maxRestoredDepth = 256

// isOutside reports whether n is in the document, not too deep, and not in part.
func isOutside(n, part, document *html.Node) bool {
	for range maxRestoredDepth {
		if n == nil || n == part || n == document {
			break
		}
		n = n.Parent
	}
	return n == document
}

// moveInto replaces a template, and the placeholder after it, with the content of part.
func moveInto(template, part *html.Node) {
	parent := template.Parent
	if start := template.PrevSibling; start != nil && start.Type == html.CommentNode && start.Data == "$?" {
		removePlaceholder(template)
	}
	for n := part.FirstChild; n != nil; n = part.FirstChild {
		part.RemoveChild(n)
		parent.InsertBefore(n, template)
	}
	parent.RemoveChild(template)
}

// removePlaceholder removes the nodes after a template, up to the comment that ends its boundary.
func removePlaceholder(template *html.Node) {
	var placeholder []*html.Node
	open := 1
	for n := template.NextSibling; n != nil && open > 0; n = n.NextSibling {
		placeholder = append(placeholder, n)
		switch {
		case n.Type != html.CommentNode:
		case n.Data == "/$":
			open--
		case strings.HasPrefix(n.Data, "$"):
			open++
		}
	}
	if open > 0 {
		return
	}
	for _, n := range placeholder {
		template.Parent.RemoveChild(n)
	}
}
