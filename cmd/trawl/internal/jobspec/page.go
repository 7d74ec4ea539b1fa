package jobspec

import (
	"context"
	"strconv"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/content"
	"github.com/trawl/trawl/internal/lib/compact"
	"github.com/trawl/trawl/internal/web/knownlinks"
	"github.com/trawl/trawl/pdf"
)

// pageData is the item that bare URLs give for each page.
type pageData struct {
	Status      int    `json:"status"`
	Title       string `json:"title"`
	ContentType string `json:"content_type"`
	*content.Document
}

// emit adds the item. Without a document it writes the JSON itself, which is faster than Emit.
func (d *pageData) emit(out *trawl.Output) {
	if d.Document != nil {
		out.Emit("page", *d)
		return
	}
	data := append(make([]byte, 0, 64+len(d.Title)+len(d.ContentType)), `{"status":`...)
	data = strconv.AppendInt(data, int64(d.Status), 10)
	data = compact.AppendString(append(data, `,"title":`...), d.Title)
	data = compact.AppendString(append(data, `,"content_type":`...), d.ContentType)
	out.Items = append(out.Items, trawl.Item{Type: "page", Data: append(data, '}')})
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
	data.emit(out)
	knownlinks.Omit(ctx)
	out.FollowAll(page.Links())
	return nil
}

// pageSpider returns the spider that bare URLs imply, without its starts.
func (spec *Spec) pageSpider() *trawl.Spider {
	s := trawl.NewSpider(pageParser{markdown: spec.readsText(), wholePage: spec.WholePage, pdf: spec.PDF})
	s.HTMLOnly = true
	return s
}
