// Package markdown turns HTML into GitHub Flavored Markdown, and finds the main
// content of a page. Text stays text: whatever would be read as markup is
// escaped. Time and memory are proportional to the input, or it is refused.
package markdown

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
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

// Main returns the main content of a whole page in UTF-8, without the site's
// navigation and other boilerplate. Links are made absolute. The meter may be nil.
func Main(meter *work.Meter, page []byte, pageURL string) (string, error) {
	tree, err := parse(page, dom.Parser{Meter: meter}.Parse)
	if err != nil {
		return "", err
	}
	defer tree.Release()
	root := tree.Unwrap()
	base := documentBase(root, pageURL)
	return convert(meter, mainContent(meter, root), base, len(page))
}

// Fragment converts all that is visible in a piece of markup. Links are
// resolved against baseURL.
func Fragment(meter *work.Meter, markup string, baseURL string) (string, error) {
	tree, err := parse([]byte(markup), dom.Parser{Meter: meter}.ParseFragment)
	if err != nil {
		return "", err
	}
	root := tree.Unwrap()
	removeBelow(root, invisible)
	base, _ := weburl.Parse(baseURL) // without one, relative links become plain text
	return convert(meter, []*html.Node{root}, base, len(markup))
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

func documentBase(root *html.Node, pageURL string) weburl.URL {
	base, _ := weburl.Parse(pageURL)
	if n := find(root, func(n *html.Node) bool { return n.DataAtom == atom.Base && has(n, "href") }); n != nil {
		if declared, err := base.Resolve(attr(n, "href")); err == nil {
			base = declared
		}
	}
	return base.Anonymous() // a password must not spread into the text
}

func convert(meter *work.Meter, nodes []*html.Node, base weburl.URL, inputSize int) (string, error) {
	w := &writer{meter: meter, base: base.Anonymous(), room: new(maxGrowth*inputSize + slack)}
	for _, n := range nodes {
		w.node(n)
	}
	text := w.finish()
	if *w.room < 0 {
		return "", errTooLong
	}
	return strings.ToValidUTF8(text, "\uFFFD"), nil
}
