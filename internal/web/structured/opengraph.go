package structured

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/htmltree"
)

// readOpenGraph returns the Open Graph properties among a page's <meta> elements.
func readOpenGraph(metas []*html.Node, size *budget) Object {
	properties := Object{}
	// Two plugins on one site often write the same tags.
	seen := map[[2]string]bool{}
	for _, meta := range metas {
		name, content := openGraphName(meta), htmltree.TrimmedAttr(meta, "content")
		property := [2]string{name, content}
		if name == "" || content == "" || seen[property] {
			continue
		}
		if !size.spend(len(content)) {
			break
		}
		seen[property] = true
		add(properties, name, content)
	}
	return properties
}

// openGraphName returns the property that a <meta> sets, without "og:", or "". The
// standard has it in the attribute "property", and many sites have it in "name".
func openGraphName(meta *html.Node) string {
	for _, key := range [...]string{"property", "name"} {
		name := strings.ToLower(htmltree.TrimmedAttr(meta, key))
		switch namespace, rest, _ := strings.Cut(name, ":"); namespace {
		case "og":
			return rest
		case "article", "book", "music", "product", "profile", "video":
			if rest != "" {
				return name
			}
		}
	}
	return ""
}
