package jobspec

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/markdown"
)

// pageData is the item that bare URLs give for each page.
type pageData struct {
	Status      int     `json:"status"`
	Title       string  `json:"title"`
	ContentType string  `json:"content_type"`
	Markdown    *string `json:"markdown,omitempty"`
}

// pageParser is the parser that bare URLs imply.
type pageParser struct{ markdown bool }

func (p pageParser) Parse(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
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
	}
	out.Emit("page", data)
	out.FollowAll(page.Links())
	return nil
}

// pageSpider returns the spider that bare URLs imply, without its starts.
func (spec *Spec) pageSpider() *trawl.Spider {
	s := trawl.NewSpider(pageParser{markdown: spec.Markdown})
	s.HTMLOnly = true
	return s
}
