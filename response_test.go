package trawl

import (
	"net/http"
	"strings"
	"testing"
)

func TestRobotsDirectives(t *testing.T) {
	for directives, want := range map[string]bool{
		"NoFollow":                               true,
		"none":                                   true,
		"noindex nofollow":                       true,
		"noindex;nofollow":                       true,
		"index, follow, max-image-preview: none": false,
		"max-image-preview:none":                 false,
		"max-image-preview : none, nofollow":     true,
		"max-snippet:-1 nofollow":                true,
		"noarchive, otherbot: nofollow":          false,
		"otherbot: noindex, nofollow":            false,
		"360spider: none":                        false,
		"otherbot: noindex, Trawl: nofollow":     true,
		"nofollow, otherbot: follow":             true,
		"unavailable_after: Friday, 25-Jun-30 15:00:00 PST, nofollow": true,
		"unavailable_after: 2030-06-25T15:00:00+08:00, nofollow":      true,
	} {
		inHeader := Response{Header: http.Header{"X-Robots-Tag": {"otherbot: noindex", directives}}}
		inMeta := Response{Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte(`<meta name=robots content="` + directives + `">`)}
		if inHeader.NoFollow() != want || inMeta.NoFollow() != want {
			t.Errorf("%s: got %v in a header and %v in a <meta>", directives, inHeader.NoFollow(), inMeta.NoFollow())
		}
	}
}

func TestRefreshHeaderIsALink(t *testing.T) {
	for refresh, want := range map[string]string{
		"0; url=/next":        "http://h.test/next",
		"5,URL='next#top'":    "http://h.test/a/next",
		"30":                  "",
		"0; url=javascript:x": "",
	} {
		for _, body := range []string{"", "<html><base href=/elsewhere/>"} {
			page := Response{URL: "http://h.test/a/b", Header: http.Header{"Refresh": {refresh}}, Body: []byte(body)}
			if got := strings.Join(page.Links(), " "); got != want {
				t.Errorf("%s: got %q, want %q", refresh, got, want)
			}
		}
	}
}

func TestFeedsThatAreNotWellFormed(t *testing.T) {
	const feed = "<rss><item><title>R&D\x08 &lt; 5&nbsp;<3</title></item><item><title>b</title></item></rss>"
	for _, before := range []string{"", "\n <?xml version='1.1'?>", "<br>\n<b>Warning</b>: x<br>\n<?xml version='1.0'?>", "<font><?xml version='1.0'?>"} {
		page := Response{Header: http.Header{"Content-Type": {"application/rss+xml"}}, Body: []byte(before + feed + "<br>cached")}
		got := page.XPath("/*/item[1]/title").Text()
		if strings.Join(strings.Fields(got), " ") != "R&D < 5 <3" || page.Find("item").Len() != 2 || page.Err() != nil {
			t.Errorf("after %q: got %q, %v", before, got, page.Err())
		}
	}
}
