package dom

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// Canonical returns the reference of the first <link rel=canonical> before a page's <body>,
// as it is written. It builds no tree.
func Canonical(text []byte) string {
	tokens := html.NewTokenizer(bytes.NewReader(text))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		tag := tokens.Token()
		if tag.Data == "body" {
			break
		}
		var href string
		var canonical bool
		for _, attr := range tag.Attr {
			switch attr.Key {
			case "href":
				href = strings.TrimSpace(attr.Val)
			case "rel":
				canonical = slices.Contains(strings.Fields(strings.ToLower(attr.Val)), "canonical")
			}
		}
		if tag.Data == "link" && canonical {
			return href
		}
	}
	return ""
}
