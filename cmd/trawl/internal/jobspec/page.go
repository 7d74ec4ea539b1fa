package jobspec

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/markdown"
	"github.com/trawl/trawl/internal/web/metadata"
	"github.com/trawl/trawl/pdf"
)

// pageData is the item that bare URLs give for each page.
type pageData struct {
	Status      int     `json:"status"`
	Title       string  `json:"title"`
	ContentType string  `json:"content_type"`
	Markdown    *string `json:"markdown,omitempty"`
	*pageMetadata
}

// pageMetadata comes with the Markdown. What is not known is null.
type pageMetadata struct {
	Headline  *string `json:"headline"`
	Author    *string `json:"author"`
	Published *string `json:"published"`
	Language  *string `json:"language"`
	Canonical *string `json:"canonical"`
}

func newPageMetadata(m metadata.Metadata) *pageMetadata {
	return &pageMetadata{orNull(m.Headline), orNull(m.Author), orNull(m.Published), orNull(m.Language), orNull(m.Canonical)}
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// pageParser is the parser that bare URLs imply.
type pageParser struct{ markdown, pdf bool }

func (p pageParser) Parse(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	if p.pdf && pdf.Is(page) {
		return parsePDF(ctx, page, out)
	}
	data := pageData{Status: page.Status, Title: page.Title(), ContentType: page.MediaType()}
	if p.markdown && page.IsHTML() {
		var text string
		var err error
		meter := work.From(ctx)
		stopped := meter.Do(func() { text, err = markdown.Main(meter, page.UTF8(), page.URL) })
		if stopped != nil {
			return stopped
		}
		if err != nil {
			return &trawl.Error{Reason: "unreadable HTML", Err: err}
		}
		data.Markdown = &text
		tree, err := dom.Parse(page.UTF8())
		if err != nil {
			return &trawl.Error{Reason: "unreadable HTML", Err: err}
		}
		defer tree.Release()
		data.pageMetadata = newPageMetadata(metadata.Read(tree.Unwrap(), page.URL, text))
	}
	out.Emit("page", data)
	out.FollowAll(page.Links())
	return nil
}

// pageSpider returns the spider that bare URLs imply, without its starts.
func (spec *Spec) pageSpider() *trawl.Spider {
	s := trawl.NewSpider(pageParser{markdown: spec.Markdown, pdf: spec.PDF})
	s.HTMLOnly = true
	return s
}
