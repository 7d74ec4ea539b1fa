// Colly does the workloads with Colly v2, tuned: asynchronous, with connections
// kept alive, a faster gzip, and links de-duplicated before Visit. It writes JSON
// Lines to standard output.
//
//	colly map|scrape URL CONNECTIONS
//	colly list|markdown FILE_OF_URLS CONNECTIONS
//	colly wide FILE_OF_URLS CONNECTIONS DELAY_MS LIMIT_MS
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"log"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gocolly/colly/v2"
	"github.com/klauspost/compress/gzhttp"
	"golang.org/x/net/html"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func milliseconds(arg string) time.Duration {
	return time.Duration(must(strconv.Atoi(arg))) * time.Millisecond
}

func main() {
	workload, starts, connections := os.Args[1], []string{os.Args[2]}, must(strconv.Atoi(os.Args[3]))
	if workload != "map" && workload != "scrape" {
		starts = strings.Fields(string(must(os.ReadFile(os.Args[2]))))
	}
	c := &crawler{Collector: colly.NewCollector(colly.Async(), colly.MaxBodySize(0), colly.AllowURLRevisit()), seen: map[string]bool{}, out: bufio.NewWriter(os.Stdout)}
	c.WithTransport(gzhttp.Transport(&http.Transport{MaxIdleConnsPerHost: connections, ReadBufferSize: 16 << 10}))
	c.DisableCookies()
	c.SetRequestTimeout(0)
	c.SetRedirectHandler(func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
	if workload == "wide" {
		// A rule's delay follows each answer, in one of its parallel slots. Only with one
		// slot does it keep the starts of requests apart.
		for _, start := range starts {
			must(0, c.Limit(&colly.LimitRule{DomainGlob: must(url.Parse(start)).Host, Parallelism: 1, Delay: milliseconds(os.Args[4])}))
		}
		time.AfterFunc(milliseconds(os.Args[5]), c.exit)
	} else {
		must(0, c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: connections}))
	}

	extract := extractors[workload]
	follows := workload != "list" && workload != "markdown"
	// OnHTML would also search each tree twice, and collect the text of the whole page.
	c.OnResponse(func(r *colly.Response) {
		if !strings.HasPrefix(r.Headers.Get("Content-Type"), "text/html") {
			return
		}
		// Selectors read the content of <noscript>, as trawl's do. go-readability expects it as text.
		root, err := html.ParseWithOptions(bytes.NewReader(r.Body), html.ParseOptionEnableScripting(workload == "markdown"))
		p := page{r.Request.URL, must(root, err)}
		c.write(item{URL: p.url.String(), Data: extract(p)})
		if follows {
			c.follow(p)
		}
	})
	for _, start := range starts {
		c.visit(start)
	}
	c.Wait()
	c.exit()
}

type crawler struct {
	*colly.Collector

	mu   sync.Mutex
	seen map[string]bool
	out  *bufio.Writer
}

func (c *crawler) visit(link string) {
	c.mu.Lock()
	again := c.seen[link]
	c.seen[link] = true
	c.mu.Unlock()
	if !again {
		must(0, c.Visit(link))
	}
}

// follow visits the page's links to its own host.
func (c *crawler) follow(p page) {
	home := p.url.Scheme + "://" + p.url.Host + "/"
	onPage := map[string]bool{"": true}
	for _, a := range links.MatchAll(p.root) {
		href, _, _ := strings.Cut(attribute(a, "href"), "#")
		if onPage[href] {
			continue
		}
		onPage[href] = true
		// Colly's AbsoluteURL is much slower than net/url.
		target, err := p.url.Parse(strings.TrimSpace(href))
		if err != nil {
			continue
		}
		if link := target.String(); strings.HasPrefix(link, home) {
			c.visit(link)
		}
	}
}

func (c *crawler) write(it item) {
	line := append(must(json.Marshal(it)), '\n')
	c.mu.Lock()
	defer c.mu.Unlock()
	must(c.out.Write(line))
}

// exit keeps the lock, so that no item is written in part.
func (c *crawler) exit() {
	c.mu.Lock()
	must(0, c.out.Flush())
	os.Exit(0)
}
