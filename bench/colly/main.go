// Colly does the workloads with Colly v2, tuned: asynchronous, with connections
// kept alive, a faster gzip, and links de-duplicated before Visit. It writes JSON
// Lines to standard output.
//
//	colly map|scrape URL CONNECTIONS
//	colly wide FILE_OF_URLS CONNECTIONS DELAY_MS
package main

import (
	"bufio"
	"encoding/json"
	"log"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"github.com/gocolly/colly/v2"
	"github.com/klauspost/compress/gzhttp"
	"golang.org/x/net/html"
)

type item struct {
	URL  string `json:"url"`
	Data struct {
		Title   string   `json:"title,omitempty"`
		Heading string   `json:"heading,omitempty"`
		Summary string   `json:"summary,omitempty"`
		Members []string `json:"members,omitempty"`
	} `json:"data"`
}

var (
	title   = goquery.Single("title")
	heading = goquery.Single("h1")
	summary = goquery.Single("div.block")
	members = cascadia.MustCompile("section.detail h3")
	links   = cascadia.MustCompile("a[href]")
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	workload, starts, connections := os.Args[1], []string{os.Args[2]}, must(strconv.Atoi(os.Args[3]))
	c := colly.NewCollector(colly.Async(), colly.MaxBodySize(0))
	c.WithTransport(gzhttp.Transport(&http.Transport{MaxIdleConnsPerHost: connections}))
	c.DisableCookies()
	c.SetRedirectHandler(func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
	if workload == "wide" {
		// A rule's delay follows each answer, in one of its parallel slots. Only with one
		// slot does it keep the starts of requests apart.
		starts = strings.Fields(string(must(os.ReadFile(os.Args[2]))))
		delay := time.Duration(must(strconv.Atoi(os.Args[4]))) * time.Millisecond
		for _, start := range starts {
			must(0, c.Limit(&colly.LimitRule{DomainGlob: must(url.Parse(start)).Host, Parallelism: 1, Delay: delay}))
		}
	} else {
		must(0, c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: connections}))
	}

	var mu sync.Mutex
	seen := map[string]bool{}
	visit := func(link string) {
		mu.Lock()
		again := seen[link]
		seen[link] = true
		mu.Unlock()
		if !again {
			must(0, c.Visit(link))
		}
	}
	out := bufio.NewWriter(os.Stdout)
	items := json.NewEncoder(out)

	c.OnHTML("html", func(e *colly.HTMLElement) {
		page := extract(e.DOM, workload)
		page.URL = e.Request.URL.String()
		home := e.Request.URL.Scheme + "://" + e.Request.URL.Host + "/"
		onPage := map[string]bool{"": true}
		for _, a := range e.DOM.FindMatcher(links).EachIter() {
			if href, _, _ := strings.Cut(a.AttrOr("href", ""), "#"); !onPage[href] {
				onPage[href] = true
				// Colly's AbsoluteURL is much slower than net/url.
				target, err := e.Request.URL.Parse(strings.TrimSpace(href))
				if err != nil {
					continue
				}
				if link := target.String(); strings.HasPrefix(link, home) {
					visit(link)
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		must(0, items.Encode(page))
	})
	for _, start := range starts {
		visit(start)
	}
	c.Wait()
	must(0, out.Flush())
}

func extract(root *goquery.Selection, workload string) (page item) {
	if workload != "scrape" {
		page.Data.Title = text(root.FindMatcher(title))
		return page
	}
	page.Data.Heading, page.Data.Summary = text(root.FindMatcher(heading)), text(root.FindMatcher(summary))
	for _, member := range root.FindMatcher(members).EachIter() {
		page.Data.Members = append(page.Data.Members, text(member))
	}
	return page
}

// text reads the first element as trawl does: a <br> is white space, which is collapsed.
func text(s *goquery.Selection) string {
	if s.Length() == 0 {
		return ""
	}
	var raw strings.Builder
	for n := range s.Get(0).Descendants() {
		if n.Type == html.TextNode && n.Parent.Data != "script" && n.Parent.Data != "style" {
			raw.WriteString(n.Data)
		} else if n.Type == html.ElementNode && n.Data == "br" {
			raw.WriteByte(' ')
		}
	}
	return strings.Join(strings.Fields(raw.String()), " ")
}
