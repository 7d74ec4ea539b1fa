package jobspec

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/content"
	"github.com/trawl/trawl/pdf"
)

// pageData is the item that bare URLs give for each page.
type pageData struct {
	Status      int    `json:"status"`
	Title       string `json:"title"`
	ContentType string `json:"content_type"`
	*content.Document
}

// pageParser is the parser that bare URLs imply.
type pageParser struct{ markdown, wholePage, pdf bool }

func (p pageParser) Parse(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	if p.pdf && pdf.Is(page) {
		return parsePDF(ctx, page, out)
	}
	data := pageData{Status: page.Status, Title: page.Title(), ContentType: page.MediaType()}
	if p.markdown && page.IsHTML() {
		document, err := content.Read(ctx, page, content.Options{WholePage: p.wholePage})
		if err != nil {
			return err
		}
		document.CountEmpty(out)
		data.Document = &document
	}
	out.Emit("page", data)
	out.FollowAll(page.Links())
	return nil
}

// pageSpider returns the spider that bare URLs imply, without its starts.
func (spec *Spec) pageSpider() *trawl.Spider {
	s := trawl.NewSpider(pageParser{markdown: spec.readsText(), wholePage: spec.WholePage, pdf: spec.PDF})
	s.HTMLOnly = true
	return s
}
