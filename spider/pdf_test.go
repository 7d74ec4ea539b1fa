package spider_test

import (
	"net/http"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testpdf"
)

func TestAPDFIsReadAsAPage(t *testing.T) {
	s := load(t, `
start: h.test
pdf: true
parsers:
  p:
    items:
      - type: report
        fields: {title: h1, acres: {regex: '(\d+) acres', as: int}, by: {page: author}, text: {as: markdown}}`).Spider
	content := testpdf.Latin(72, 720, 20, "Tea") + testpdf.Latin(72, 680, 12, "It grows on 120 acres.")
	page := &trawl.Response{URL: "http://h.test/", Status: 200, Header: http.Header{}, Body: testpdf.File{Pages: []string{content}, Info: "/Author (Ann Lee)"}.Bytes()}
	var out trawl.Output
	err := s.Parsers["p"].Parse(t.Context(), page, &out)
	want := `{"title":"Tea","acres":120,"by":"Ann Lee","text":"# Tea\n\nIt grows on 120 acres."}`
	if got := dataOf(out.Items); err != nil || got != want {
		t.Errorf("got %s (%v)", got, err)
	}
}
