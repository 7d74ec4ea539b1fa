package jobspec

import (
	"context"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/content"
	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/pdf"
)

// parsePDF emits the item of a PDF, which has the fields of a page with its Markdown.
func parsePDF(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	document, err := pdf.Read(ctx, page.Body)
	if err != nil {
		return err
	}
	text := &content.Document{
		Markdown: document.Markdown, Headline: plaintext.OrNil(document.Headline), Author: plaintext.OrNil(document.Author),
		Published: plaintext.OrNil(document.Published), Language: plaintext.OrNil(document.Language),
	}
	out.Emit("page", pageData{Status: page.Status, Title: document.Headline, ContentType: "application/pdf", Document: text})
	return nil
}

// keepPDF has a page's PDF downloaded even if other files are not.
func keepPDF(page *trawl.Request) { page.KeepPDF = page.KeepPDF || page.HTMLOnly }
