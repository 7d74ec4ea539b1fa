// Package content gives a Go parser what --markdown gives: a page's main
// content as Markdown, and its metadata.
package content

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/content"
	"github.com/trawl/trawl/internal/web/markdown"
)

// A Document is the text of a page, and what the page says about it. It can be
// emitted as an item. What is not known is nil.
type Document struct {
	Markdown  string  `json:"markdown"`
	Headline  *string `json:"headline"`
	Author    *string `json:"author"`
	Published *string `json:"published"` // ISO 8601
	Language  *string `json:"language"`  // BCP 47
	Canonical *string `json:"canonical"`

	needsScripts bool
}

// Options say what to read. The zero value reads the main content.
type Options struct {
	// WholePage keeps all visible text, with menus and footers.
	WholePage bool
}

// Read reads an HTML page. ctx is the one that the parser was given. A parser
// that returns the error fails its page with the reason "unreadable HTML".
func Read(ctx context.Context, page *trawl.Response, opts Options) (Document, error) {
	var read content.Page
	err := metered(ctx, func(meter *work.Meter) (err error) {
		read, err = content.Read(meter, page.UTF8(), page.URL, content.Options{WholePage: opts.WholePage})
		return err
	})
	return Document{
		Markdown:     read.Markdown,
		Headline:     plaintext.OrNil(read.Headline),
		Author:       plaintext.OrNil(read.Author),
		Published:    plaintext.OrNil(read.Published),
		Language:     plaintext.OrNil(read.Language),
		Canonical:    plaintext.OrNil(read.Canonical),
		needsScripts: read.NeedsScripts,
	}, err
}

// CountEmpty counts the document in the run's summary if it has no text.
func (d Document) CountEmpty(out *trawl.Output) {
	if d.Markdown == "" {
		out.Count(coverage.NoText(d.needsScripts), 1)
	}
}

// Markdown converts a piece of the page's HTML, such as the result of an
// element's HTML method. Its links are resolved as those of the page are.
func Markdown(ctx context.Context, page *trawl.Response, markup string) (text string, err error) {
	base, _ := page.Resolve("") // without one, relative links become text
	err = metered(ctx, func(meter *work.Meter) (err error) {
		text, err = markdown.Fragment(meter, markup, base)
		return err
	})
	return text, err
}

// metered runs read until the parser's time is over.
func metered(ctx context.Context, read func(*work.Meter) error) error {
	meter := work.From(ctx)
	var err error
	if stopped := meter.Do(func() { err = read(meter) }); stopped != nil {
		return stopped
	}
	if err != nil {
		return &trawl.Error{Reason: "unreadable HTML", Err: err}
	}
	return nil
}
