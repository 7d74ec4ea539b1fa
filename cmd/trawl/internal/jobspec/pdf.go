package jobspec

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/metadata"
	"github.com/trawl/trawl/pdf"
)

// parsePDF emits the item of a PDF, which has the fields of a page with its Markdown.
func parsePDF(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	document, err := pdf.Read(ctx, page.Body)
	if err != nil {
		return err
	}
	known := metadata.Metadata{Headline: document.Headline, Author: document.Author, Published: document.Published, Language: document.Language}
	out.Emit("page", pageData{
		Status: page.Status, Title: document.Headline, ContentType: "application/pdf",
		Markdown: &document.Markdown, pageMetadata: newPageMetadata(known),
	})
	return nil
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
