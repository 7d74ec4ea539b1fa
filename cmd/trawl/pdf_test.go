package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testing/testpdf"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestPDFsGiveItemsLikePages(t *testing.T) {
	t.Parallel()
	report := testpdf.File{Pages: []string{testpdf.Chinese(72, 700, 12, "今年的春茶比往年早了十天。")}, Info: "/Title (Tea) /CreationDate (D:20260304)"}
	padding := strings.Repeat("\n", 600) // past the start that is read of any file
	pages := http.NewServeMux()
	pages.Handle("/{$}", testsite.Page("Reports", "/report", "/scan.pdf", "/large.zip"))
	pages.Handle("/report", testsite.Body("application/octet-stream", string(report.Bytes())+padding))
	pages.Handle("/scan.pdf", testsite.Body("application/pdf", string(testpdf.File{Pages: []string{testpdf.Scan}}.Bytes())))
	pages.Handle("/large.zip", testsite.Body("application/zip", strings.Repeat("z", 200_000)))
	site := testsite.Serve(t, pages)

	sh := newShell(t)
	sh.run(3, "crawl", site.URL, "--pdf", "--max-body", "100KB", "--delay", "0s", "-o", "-").
		says("3 done, 1 failed", "scanned PDF").
		prints(`"title":"Tea","content_type":"application/pdf","markdown":"今年的春茶比往年早了十天。",`,
			`"headline":"Tea","author":null,"published":"2026-03-04","language":"zh","canonical":null`)
}
