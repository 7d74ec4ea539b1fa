// Package content reads a whole page for a text corpus: its main content as
// Markdown, and its metadata.
package content

import (
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/boilerplate"
	"github.com/trawl/trawl/internal/web/markdown"
	"github.com/trawl/trawl/internal/web/metadata"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Options say what to read.
type Options struct {
	WholePage bool // keep all that is visible, and not only the main content
	// KeepHeadline is for a caller that does not pass on the metadata. Without it,
	// a dated article's headline is left out, as its byline is.
	KeepHeadline bool
}

// A Page is what was read.
type Page struct {
	Markdown string
	metadata.Metadata
	// NeedsScripts says that the page has no text, and that its scripts probably make it.
	NeedsScripts bool
}

// Read reads a page in UTF-8. Links are made absolute. The meter may be nil.
func Read(meter *work.Meter, source []byte, pageURL string, opts Options) (Page, error) {
	tree, err := markdown.ParsePage(meter, source)
	if err != nil {
		return Page{}, err
	}
	defer tree.Release()
	document := tree.Unwrap()
	boilerplate.RestoreStreamed(document, source)
	selection := boilerplate.Select(meter, document)
	defer selection.Release()
	text := selection.Text()

	page := Page{Metadata: metadata.Read(document, pageURL, text), NeedsScripts: isScriptShell(document, text)}
	if page.Published != "" && !opts.KeepHeadline {
		selection.OmitHeadline(page.Headline)
	}
	base := documentBase(selection.Base(), pageURL)
	switch {
	case opts.WholePage:
		selection.RemoveInvisible()
	case page.NeedsScripts:
		return page, nil
	default:
		selection.RemoveBoilerplate()
	}
	page.Markdown, err = markdown.Convert(meter, document, base, len(source))
	return page, err
}

func documentBase(declared, pageURL string) weburl.URL {
	base, _ := weburl.Parse(pageURL)
	resolved, err := base.Resolve(declared)
	if err != nil {
		return base
	}
	return resolved
}
