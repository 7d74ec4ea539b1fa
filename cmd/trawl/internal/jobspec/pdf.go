package jobspec

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/content"
	"github.com/trawl/trawl/pdf"
)

// parsePDF emits the item of a PDF, which has the fields of a page with its Markdown.
func parsePDF(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	document, err := pdf.Read(ctx, page.Body)
	if err != nil {
		return err
	}
	text := &content.Document{
		Markdown: document.Markdown, Headline: orNull(document.Headline), Author: orNull(document.Author),
		Published: orNull(document.Published), Language: orNull(document.Language),
	}
	out.Emit("page", pageData{Status: page.Status, Title: document.Headline, ContentType: "application/pdf", Document: text})
	return nil
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// keepPDFs adds to a spider's middleware, which may be nil, that PDFs are downloaded even
// if other files are not.
func keepPDFs(wrap func(trawl.Fetcher) trawl.Fetcher) func(trawl.Fetcher) trawl.Fetcher {
	return func(next trawl.Fetcher) trawl.Fetcher {
		if wrap != nil {
			next = wrap(next)
		}
		return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
			if !req.HTMLOnly || req.Purpose != trawl.ForPage {
				return next.Fetch(ctx, req)
			}
			page := *req
			page.KeepPDF = true
			return next.Fetch(ctx, &page)
		})
	}
}
