// Package pdf reads the text and the metadata of a PDF, as "trawl crawl --pdf" does.
//
// It holds PDFium as WebAssembly, which is loaded when the first file is read. The compiled
// code is kept in the folder trawl/pdf of [os.UserCacheDir].
package pdf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/parsing"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/lang"
	"github.com/trawl/trawl/internal/web/markdown"
	"github.com/trawl/trawl/internal/web/metadata"
	"github.com/trawl/trawl/pdf/internal/layout"
	"github.com/trawl/trawl/pdf/internal/pdfium"
)

// The limits on one file. docs/limits.md states them.
const (
	maxMemory   = 256 << 20 // besides twice the size of the file
	maxStepTime = 30 * time.Second
	maxChars    = 10_000_000
)

// The reasons with which a page fails.
const (
	reasonScanned    = "scanned PDF"
	reasonNoText     = "PDF without text"
	reasonEncrypted  = "encrypted PDF"
	reasonUnreadable = "unreadable PDF"
	reasonTooLarge   = "PDF too large"
	reasonSlow       = "parsing too slow"
)

// A Document is the content of a PDF. What is not known is "".
type Document struct {
	Headline  string
	Author    string
	Published string // when the file was made, in ISO 8601
	Language  string // BCP 47

	Markdown string
	// HTML is a page with the same headings and paragraphs, and the headline as its title.
	HTML string
}

// Is reports whether a response is a PDF, or says that it is one.
func Is(page *trawl.Response) bool { return dom.IsPDF(page.MediaType(), page.Body) }

// Read returns the content of a PDF. Its error is that of the context, or a [trawl.Error]
// with a reason such as "scanned PDF", which a parser can return as it is.
func Read(ctx context.Context, data []byte) (*Document, error) {
	var document *Document
	err := work.Run(ctx, work.Options{}, func(ctx context.Context) (err error) {
		meter := work.From(ctx)
		stopped := meter.Do(func() { document, err = read(ctx, meter, data) })
		return cmp.Or(stopped, err)
	})
	if err != nil {
		return nil, parsing.PageError(err)
	}
	return document, nil
}

func read(ctx context.Context, meter *work.Meter, data []byte) (*Document, error) {
	if err := checkIntegrity(meter, data); err != nil {
		return nil, &trawl.Error{Reason: reasonUnreadable, Err: err}
	}
	limits := pdfium.Limits{Memory: maxMemory + 2*len(data), StepTime: maxStepTime}
	file, err := pdfium.Open(ctx, data, limits)
	if err != nil {
		return nil, withReason(err, limits)
	}
	defer file.Close()

	var text layout.Document
	var counts pageCounts
	for i := range file.Pages {
		meter.Check()
		page, err := file.Page(ctx, i)
		if err != nil {
			return nil, withReason(fmt.Errorf("page %d: %w", i+1, err), limits)
		}
		counts.add(page)
		if counts.chars > maxChars {
			return nil, &trawl.Error{Reason: reasonTooLarge, Err: fmt.Errorf("it has over %d characters", maxChars)}
		}
		text.AddPage(page.Box, page.Chars)
	}
	blocks := text.Blocks()
	if err := counts.check(blocks); err != nil {
		return nil, err
	}
	return newDocument(meter, file.Info, blocks)
}

func withReason(err error, limits pdfium.Limits) error {
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, pdfium.ErrEncrypted):
		return &trawl.Error{Reason: reasonEncrypted, Err: err}
	case errors.Is(err, pdfium.ErrMemory):
		return &trawl.Error{Reason: reasonTooLarge, Err: fmt.Errorf("%w: over %d MiB", err, limits.Memory>>20)}
	case errors.Is(err, pdfium.ErrTime):
		return &trawl.Error{Reason: reasonSlow, Err: fmt.Errorf("%w: over %s", err, limits.StepTime)}
	}
	return &trawl.Error{Reason: reasonUnreadable, Err: err}
}

func newDocument(meter *work.Meter, info pdfium.Info, blocks []layout.Block) (*Document, error) {
	var body strings.Builder
	for _, block := range blocks {
		tag := "p"
		if block.Level > 0 {
			tag = fmt.Sprintf("h%d", block.Level)
		}
		fmt.Fprintf(&body, "<%s>%s</%[1]s>\n", tag, html.EscapeString(block.Text))
	}
	text, err := markdown.Fragment(meter, body.String(), "")
	if err != nil {
		return nil, &trawl.Error{Reason: reasonTooLarge, Err: err}
	}
	title := headline(info.Title, blocks)
	return &Document{
		Headline:  title,
		Author:    metadata.CleanName(info.Author),
		Published: parseDate(info.CreationDate),
		Language:  lang.Identify(text, info.Language),
		Markdown:  text,
		HTML:      "<!DOCTYPE html><title>" + html.EscapeString(title) + "</title>\n" + body.String(),
	}, nil
}
