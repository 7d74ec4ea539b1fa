package spider

import (
	"context"
	"maps"
	"net/http"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/pdf"
)

func (c *parserCompiler) readPDF(n *node) {
	reads := c.flag(n) || c.PDF
	for _, p := range c.parsers.all {
		p.pdf = reads && p.folder == ""
	}
}

// convertPDF returns an HTML page in place of a PDF that the parser is to read, so that
// every source works on it. Any other response is returned as it is, with no document.
func (pr *parser) convertPDF(ctx context.Context, resp *trawl.Response) (*trawl.Response, *pdf.Document, error) {
	if !pr.pdf || !pdf.Is(resp) {
		return resp, nil, nil
	}
	document, err := pdf.Read(ctx, resp.Body)
	if err != nil {
		return nil, nil, err
	}
	return &trawl.Response{
		Request: resp.Request, URL: resp.URL, Status: resp.Status, FetchedAt: resp.FetchedAt,
		Header: asHTMLHeader(resp.Header), Body: []byte(document.HTML), Charset: "utf-8",
	}, document, nil
}

func asHTMLHeader(original http.Header) http.Header {
	header := http.Header{}
	maps.Copy(header, original)
	header.Set("Content-Type", "text/html")
	return header
}
