package sitemap

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func zipped(s string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return out.String()
}

// list returns a file's URLs, with a "+" before each sitemap.
func list(file io.Reader) (urls []string, _ error) {
	for e, err := range Read(file) {
		if err != nil {
			return urls, err
		}
		if e.Sitemap {
			e.URL = "+" + e.URL
		}
		urls = append(urls, e.URL)
	}
	return urls, nil
}

const two = `<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>/a</loc><lastmod>2020</lastmod></url><url><loc>/b</loc></url></urlset>`

var readCases = map[string]struct {
	file, want string
	err        error
}{
	"a URL set":        {two, "/a /b", nil},
	"an empty one":     {"<urlset/>", "", nil},
	"an index":         {"<sitemapindex><sitemap><loc>\n /1.xml \n</loc></sitemap></sitemapindex>", "+/1.xml", nil},
	"gzip":             {zipped(two), "/a /b", nil},
	"gzip twice, junk": {zipped(zipped(two)) + "\n<!-- cached -->", "/a /b", nil},
	"gzip, a line end": {zipped(two) + "\n", "/a /b", nil},
	"a blank line":     {"\xEF\xBB\xBF\n\n<?xml version=\"1.1\"?>" + two, "/a /b", nil},
	"a PHP warning":    {"Warning: x < y in <b>a.php</b><br />\n<?xml version='1.0'?>" + two, "/a /b", nil},
	"ampersands":       {"<urlset><url><loc>/a?x=1&y=2&amp;z=3&copy=4&#38;w&</loc></url></urlset>", "/a?x=1&y=2&z=3&copy=4&w&", nil},
	"CDATA":            {"<urlset><url><loc> <![CDATA[/a?x=1&amp;y]]> </loc></url></urlset>", "/a?x=1&amp;y", nil},
	"prefixes":         {"<s:urlset><s:url><s:loc>/a</s:loc><image:image><image:loc>/no</image:loc></image:image></s:url></s:urlset>", "/a", nil},
	"a slip":           {"<urlset><url><loc>/a</loc><t>1 < 2 \x0b</t></url><url><LOC>/b</LOC></url></urlset>", "/a /b", nil},
	"GBK":              {"<?xml version='1.0' encoding='GB2312'?><urlset><url><loc>/\xd6\xd0</loc></url></urlset>", "/中", nil},
	"text":             {"\xEF\xBB\xBFhttp://h.test/a\r\n\r\n HTTPS://h.test/b?<x> \rnote\n", "http://h.test/a HTTPS://h.test/b?<x>", nil},
	"RSS": {`<rss><channel><link>/no</link><image><url>/no</url></image><item><atom:link href="/no"/><link>/a</link><guid>http://no</guid></item>
		<item><guid>http://h.test/b</guid></item><item><guid isPermaLink="false">http://no</guid></item></channel></rss>`, "/a http://h.test/b", nil},
	"RSS 1.0": {`<rdf:RDF><channel><link>/no</link></channel><item><link>/a</link></item></rdf:RDF>`, "/a", nil},
	"Atom": {`<feed><link href="/no"/><entry><source><link href="/no"/></source><link rel="edit" href="/no"/><link href="/a"/></entry>
		<entry><content/><link rel="alternate" href="/b"/></entry></feed>`, "/a /b", nil},
	"bare URLs in an index":  {"<sitemapindex>\nhttp://h.test/1.xml\nhttp://h.test/2.xml 2020-01-01\n</sitemapindex>", "+http://h.test/1.xml +http://h.test/2.xml", nil},
	"bare URLs in entries":   {"<sitemapindex><sitemap>http://h.test/1.xml<lastmod>2020</lastmod></sitemap><sitemap><![CDATA[http://h.test/2.xml]]></sitemap></sitemapindex>", "+http://h.test/1.xml +http://h.test/2.xml", nil},
	"a bare page":            {"<urlset><url>http://h.test/a</url><url/><url><loc/><lastmod>2020</lastmod></url></urlset>", "http://h.test/a", nil},
	"a sitemap in a URL set": {"<urlset><sitemap><loc>/1.xml</loc></sitemap><url><loc>/a</loc></url></urlset>", "+/1.xml /a", nil},
	"another name for loc":   {"<urlset><url><loc>/a</loc></url><url><link>/b</link></url></urlset>", "/a", ErrNotSitemap},
	"a URL in an attribute":  {`<sitemapindex><sitemap href="/1.xml"/></sitemapindex>`, "", ErrNotSitemap},
	"unknown entries":        {"<urlset><page>http://h.test/a</page></urlset>", "", ErrNotSitemap},
	"a feed with no links":   {"<rss><channel><item><title>a</title></item></channel></rss>", "", ErrNotSitemap},
	"a feed with no items":   {"<rss><channel><title>a</title></channel></rss>", "", nil},
	"forbidden characters":   {"<rss><item><title>a\x08b&#8;\uFFFF]]> a<b</title><link>/a\x00</link></item></rss>", "/a", nil},
	"entities stay shut":     {`<!DOCTYPE u [<!ENTITY e "x">]><urlset><url><loc>/&e;</loc></url></urlset>`, "/&e;", nil},
	"cut":                    {two[:len(two)-len("b</loc></url></urlset>")], "/a", ErrCut},
	"cut gzip":               {zipped(two)[:len(zipped(two))-4], "/a /b", ErrCut},
	"cut gzip text":          {strings.TrimSuffix(storedGzip("http://h.test/a\nhttp://h.test/bcd"), "cd"), "http://h.test/a", ErrCut},
	"HTML":                   {"<!doctype html><title>Not found</title><a href=/a>", "", ErrNotSitemap},
	"prose":                  {"Not found", "", ErrNotSitemap},
}

// storedGzip is gzip with no compression, that ends with the text's last byte.
func storedGzip(s string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return out.String()[:strings.Index(out.String(), s)+len(s)]
}

func TestRead(t *testing.T) {
	for name, c := range readCases {
		got, err := list(strings.NewReader(c.file))
		if strings.Join(got, " ") != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, %v; want %s, %v", name, got, err, c.want, c.err)
		}
	}
}

func TestEntriesComeBeforeTheFileEnds(t *testing.T) {
	file := strings.NewReader("<urlset>" + strings.Repeat("<url><loc>/a</loc></url>", 50_000))
	for range Read(file) {
		break
	}
	if read := file.Size() - int64(file.Len()); read > 128<<10 {
		t.Errorf("%d bytes were read for the first entry", read)
	}
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		file string
		urls int
	}{
		"URLs":                {strings.Repeat("http://a\n", MaxURLs+1), MaxURLs},
		"a token":             {"<urlset><url><loc>/a</loc></url><url><loc>" + strings.Repeat("x", maxToken+1), 1},
		"a line":              {"http://a\n" + strings.Repeat("x", maxToken+1), 1},
		"what inflates a lot": {zipped(strings.Repeat(zipped("http://a\n"+strings.Repeat("x", 1<<20-10)+"\n"), 110)), MaxSize >> 20},
	} {
		if got, err := list(strings.NewReader(c.file)); len(got) < c.urls || len(got) > c.urls+1 || !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: %d URLs, %v", name, len(got), err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range readCases {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		urls, err := list(strings.NewReader(file))
		if err != nil && !errors.Is(err, ErrCut) && !errors.Is(err, ErrNotSitemap) && !errors.Is(err, ErrTooLarge) {
			t.Errorf("an error of no kind: %v", err)
		}
		for _, url := range urls {
			if url == "" || !utf8.ValidString(url) {
				t.Errorf("the URL %q", url)
			}
		}
		if strings.ContainsFunc(file, func(r rune) bool { return r >= utf8.RuneSelf }) {
			return // a guess at the encoding may depend on the byte before
		}
		if slow, slowErr := list(iotest.OneByteReader(strings.NewReader(file))); fmt.Sprint(slow, slowErr) != fmt.Sprint(urls, err) {
			t.Errorf("at once: %q, %v; a byte at a time: %q, %v", urls, err, slow, slowErr)
		}
	})
}
