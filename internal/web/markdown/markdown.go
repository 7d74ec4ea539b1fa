// Package markdown turns HTML into GitHub Flavored Markdown. Text stays text:
// whatever would be read as markup is escaped. Time and memory are proportional
// to the input, or it is refused.
package markdown

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/htmltree"
	"github.com/trawl/trawl/internal/web/weburl"
)

const (
	// maxTags bounds the tree, whose nodes are some 40 times the size of a short tag.
	maxTags = 1_000_000
	// A long base URL, deep indentation and spanning cells are each written many
	// times over. Output beyond maxGrowth times the input, plus slack, is refused.
	maxGrowth = 8
	slack     = 1 << 20
)

var errTooLong = errors.New("the Markdown would be many times the size of the HTML")

// Fragment converts all that is visible in a piece of markup. Its outermost
// elements were chosen by the caller, so they count even if they are hidden.
// Links are resolved against baseURL. The meter may be nil.
func Fragment(meter *work.Meter, markup string, baseURL string) (string, error) {
	tree, err := parse([]byte(markup), dom.Parser{Meter: meter}.ParseFragment)
	if err != nil {
		return "", err
	}
	root := tree.Unwrap()
	htmltree.RemoveBelow(root, func(n *html.Node) bool {
		return htmltree.IsNotText(n) || n.Parent != root && htmltree.IsHidden(n)
	})
	base, _ := weburl.Parse(baseURL) // without one, relative links become plain text
	return Convert(meter, root, base, len(markup))
}

// ParsePage builds the tree of a whole page in UTF-8, if it is small enough to convert.
func ParsePage(meter *work.Meter, page []byte) (dom.Node, error) {
	return parse(page, dom.Parser{Meter: meter}.Parse)
}

// emptyElement is XHTML's <script/> or <a id="x"/>, which in HTML would swallow what follows.
var emptyElement = regexp.MustCompile(`<(?:script|style|title|textarea|iframe|a|span|div|b|i|em|strong|code)(?:\s[^<>]*["'])?\s*/>`)

// parse builds the tree of a document or a fragment with read.
func parse(text []byte, read func([]byte) (dom.Node, error)) (dom.Node, error) {
	if bytes.Count(text, []byte("<")) > maxTags {
		return dom.Node{}, fmt.Errorf("the HTML has over %d tags", maxTags)
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if bytes.HasPrefix(text, []byte("<?xml")) {
		text = emptyElement.ReplaceAll(text, nil)
	}
	return read(text)
}

// Convert writes all of a tree, from which the caller has removed what is not
// to be read. inputSize is the size of the HTML that the tree came from.
func Convert(meter *work.Meter, root *html.Node, base weburl.URL, inputSize int) (string, error) {
	// A password in the base must not spread into the text.
	w := &writer{meter: meter, base: base.Anonymous(), room: new(maxGrowth*inputSize + slack)}
	w.node(root)
	text := w.finish()
	if *w.room < 0 {
		return "", errTooLong
	}
	return strings.ToValidUTF8(text, "\uFFFD"), nil
}
