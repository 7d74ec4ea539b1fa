package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/authoring"
	"github.com/trawl/trawl/cmd/trawl/internal/inert"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestTryAndRead(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	site := testsite.Serve(t, testsite.Routes{"/": page(`<title>Tea</title><main><h1>Green tea</h1><p>It is <b>steamed</b>, and then dried.</p><a href="/more">More</a></main>`)})
	request := spiderJob(titleSpider("a", site.URL, ""))
	for _, reused := range []bool{false, true} {
		found := apitest.As[try.Findings](s.Do(200, "POST /v1/try", request))
		if found.Reused != reused || string(found.Items[0].Data) != `{"title":"Tea","heading":"Green tea"}` || found.Requests[0].URL != site.URL+"/more" {
			t.Errorf("%+v", found)
		}
	}
	if site.Count("/") != 1 || len(s.jobs()) > 0 {
		t.Errorf("requests: %v; jobs: %v", site.Targets(), s.jobs())
	}
	found, err := s.RPC().TrySpider(t.Context(), &trawlv1.TryRequest{
		Spider: "start: []\nparsers: {p: {args: [n], items: [{type: t, fields: {n: {arg: n}}}]}}", Url: site.URL, Args: map[string]string{"n": "9007199254740993"},
	})
	if err != nil || found.Items[0].Data != `{"n":9007199254740993}` {
		t.Errorf("%v: %v", err, found)
	}
	item, err := s.RPC().ReadPage(t.Context(), &trawlv1.PageRequest{Url: site.URL})
	if err != nil || !strings.Contains(item.Data, "It is **steamed**") || site.Count("/more") > 0 {
		t.Errorf("%v: %v", err, item)
	}
	if p := s.Do(422, "POST /v1/read", fmt.Sprintf(`{"url":"%s/gone"}`, site.URL)).Problem(); !strings.Contains(p.Detail, "HTTP 404") {
		t.Errorf("%+v", p)
	}
	if p := s.Do(400, "POST /v1/try", `{"spider":"nmae: a"}`).Problem(); p.Field != "spider" || len(p.Mistakes) == 0 {
		t.Errorf("%+v", p)
	}
}

func TestAuthoringHasTheRulesOfSubmittedJobs(t *testing.T) {
	t.Parallel()
	own, other := testsite.Serve(t, testsite.Tree(2)), testsite.Serve(t, testsite.Tree(2))
	path := filepath.Join(t.TempDir(), "own.yaml")
	spider := titleSpider("own", own.URL+"/0", "")
	must(t, os.WriteFile(path, []byte(spider+"headers: {X-Key: s3cr3t}\n"), 0o600))
	s := serve(t, Config{Supervisor: supervisor.Config{Files: []string{path}}})

	// The operator's spider may reach its own private site, and lends that right to nothing else.
	s.Do(200, "POST /v1/try", `{"job":"own"}`)
	s.Do(400, "POST /v1/try", fmt.Sprintf(`{"job":"own","url":%q}`, other.URL)).Problem()
	asked := len(own.Hits())
	address := fmt.Sprintf(`{"url":"%s/0"}`, own.URL)
	for _, call := range [][2]string{
		{"try", spiderJob(spider)}, {"try", `{"job":"own","spider":` + quoted(spider) + `}`}, {"read", address}, {"learn", address}, {"preview", address},
	} {
		if p := s.Do(422, "POST /v1/"+call[0], call[1]).Problem(); !strings.Contains(p.Detail, "private address") {
			t.Errorf("%s: %+v", call[0], p)
		}
	}
	if len(own.Hits()) > asked || len(other.Hits()) > 0 {
		t.Errorf("requests were made: %v %v", own.Targets()[asked:], other.Targets())
	}
	for _, more := range []string{"after: id", "headers: {X-Home: '${env:HOME}'}", "cookies: cookies.txt"} {
		s.Do(400, "POST /v1/try", spiderJob(spider+more)).Problem()
	}
	if shown := apitest.Get[supervisor.JobSpider](s.API, "/v1/jobs/own/spider"); shown.Editable || shown.Spider != spider+"# headers: (not shown)\n" {
		t.Errorf("%+v", shown)
	}
	s.Do(400, "PUT /v1/jobs/own/spider", spiderJob(spider)).Problem()
}

func TestAnEditedSpiderAppliesFromTheNextRun(t *testing.T) {
	t.Parallel()
	s, site := serve(t, open), apitest.HeldSite(t, 6)
	spider := titleSpider("a", site.Start, "")
	withField := func(name string) string { return spiderJob(strings.Replace(spider, "title: title", name+": title", 1)) }
	allHave := func(field string) {
		t.Helper()
		items := s.Items("a", 100)
		for _, item := range items {
			if len(items) != 6 || !strings.Contains(string(item.Data), field) {
				t.Fatalf("%s, of %d items, lacks %s", item.Data, len(items), field)
			}
		}
	}
	s.Create(`{"start":false,"spider":` + quoted(spider) + `}`)
	s.Do(200, "PUT /v1/jobs/a/spider", withField("first"))
	s.Move("a", "start")
	s.Do(400, "PUT /v1/jobs/a/spider", spiderJob(spider+"after: id")).Problem()
	if set := apitest.As[supervisor.JobSpider](s.Do(200, "PUT /v1/jobs/a/spider", withField("second"))); !set.Edited {
		t.Errorf("%+v", set)
	}
	s.Do(200, "PATCH /v1/jobs/a/limits", `{"retries":1}`) // this starts the run again, with its own spider
	site.Release()
	s.awaitRun("a", 1)
	allHave("first")
	s.Move("a", "start")
	s.awaitRun("a", 2)
	allHave("second")
}

func TestLearn(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	var list strings.Builder
	for n, name := range []string{"Sencha", "Assam", "Keemun", "Hojicha"} {
		fmt.Fprintf(&list, `<li class="tea"><h2>%s</h2><p class="price">$1,%d00.50</p></li>`, name, n)
	}
	site := testsite.Serve(t, testsite.Routes{"/": page("<ul>" + list.String() + "</ul>")})
	request := func(price string) *trawlv1.LearnRequest {
		return &trawlv1.LearnRequest{Url: site.URL, Examples: []*trawlv1.Example{{Values: []*trawlv1.ExampleValue{
			{Field: "name", Value: `"Assam"`}, {Field: "price", Value: quoted(price), As: "number"}, {Field: "colour", Value: `"black"`},
		}}}}
	}
	s.Do(200, "POST /v1/preview", fmt.Sprintf(`{"url":%q}`, site.URL))
	learned, err := s.RPC().LearnSpider(t.Context(), request("$1,100.50"))
	must(t, err)
	if len(learned.Items) != 4 || learned.Items[2].Data != `{"name":"Keemun","price":1200.5}` || len(learned.Failures) != 1 || learned.Failures[0].Field != "colour" {
		t.Errorf("%v", learned)
	}
	if n := site.Count("/"); n != 1 {
		t.Errorf("the page that was previewed was fetched %d times", n)
	}
	if got := s.finished(spiderJob(learned.Spider)); got.Counts.Items != 4 {
		t.Errorf("%+v", got)
	}
	if _, err := s.RPC().LearnSpider(t.Context(), request("3 for $5")); err == nil || !strings.Contains(err.Error(), "examples[0].values[1]") {
		t.Errorf("a text that is no number: %v", err)
	}
}

func TestALearnedSpiderReachesItemsOnAnotherHost(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	routes := testsite.Routes{}
	articles := testsite.Serve(t, routes)
	var list strings.Builder
	for n := range 5 {
		routes[fmt.Sprint("/", n)] = page(fmt.Sprintf(`<h1>Story %d</h1><p class="by">Writer %[1]d</p>`, n))
		fmt.Fprintf(&list, `<li><a href="%s/%d">Story %[2]d</a> <b>Topic %[2]d</b></li>`, articles.URL, n)
	}
	portal := testsite.Serve(t, testsite.Routes{"/": page("<ul>" + list.String() + "</ul>")})
	s.Do(200, "POST /v1/preview", fmt.Sprintf(`{"url":%q}`, portal.URL))
	learn := func(click string) authoring.Learned {
		return apitest.As[authoring.Learned](s.Do(200, "POST /v1/learn", fmt.Sprintf(
			`{"url":%q,"examples":[{"values":[{"field":"topic","value":"Topic 1"},{"field":"by","value":"Writer 1"%s}]}]}`, portal.URL, click)))
	}

	// The samples show nothing that the spider would not reach.
	if learned := learn(""); len(learned.Failures) != 1 || len(articles.Hits()) > 0 {
		t.Errorf("%+v\nrequests: %v", learned, articles.Targets())
	}
	learned := learn(fmt.Sprintf(`,"page":"%s/1","element":5`, articles.URL))
	if got := s.finished(spiderJob(learned.Spider)); got.Counts.Items != 5 || got.Counts.Done != 6 {
		t.Errorf("%+v\n%s", got, learned.Spider)
	}
}

func TestAPreviewKeepsTheURLThatRedirects(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	site := testsite.Serve(t, testsite.Routes{"/today": testsite.Redirect("/monday"), "/monday": page("News")})
	moved := testsite.Serve(t, testsite.Redirect(site.URL+"/monday"))
	for asked, want := range map[string]string{site.URL + "/today": site.URL + "/today", moved.URL + "/": site.URL + "/monday"} {
		if got := apitest.As[inert.Page](s.Do(200, "POST /v1/preview", fmt.Sprintf(`{"url":%q}`, asked))); got.URL != want {
			t.Errorf("a crawl of %s would start at %s", asked, got.URL)
		}
	}
}
