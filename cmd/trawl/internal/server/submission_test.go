package server

import (
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestDropParamsOverRESTAndGRPC(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	site := testsite.Serve(t, testsite.Routes{
		"/":  testsite.Page("list", "/a?sid=1", "/a?sid=2&utm_source=x"),
		"/a": testsite.Page("a"),
	})
	s.Create(apitest.Job("rest", site.URL, `"drop_params":["sid","utm_*"]`))
	_, err := s.RPC().CreateJob(t.Context(), &trawlv1.Submission{Name: "grpc", Urls: []string{site.URL}, DropParams: []string{"sid", "utm_*"}})
	must(t, err)
	for _, job := range []string{"rest", "grpc"} {
		s.Await(job, "finished")
		urls := apitest.URLs(s.Items(job, 10))
		slices.Sort(urls)
		if !slices.Equal(urls, []string{site.URL + "/", site.URL + "/a"}) {
			t.Errorf("%s: the items are from %q", job, urls)
		}
	}
}

func TestWaitForOverRESTAndGRPC(t *testing.T) {
	t.Parallel()
	testserver.Chromium(t)
	s := serve(t, open)
	site := testsite.Serve(t, page(`<title>early</title><body><script>
		setTimeout(() => { document.title = "late"; document.body.className = "ready" }, 2000)</script>`))
	s.Create(apitest.Job("rest", site.URL, `"wait_for":"body.ready"`))
	_, err := s.RPC().CreateJob(t.Context(), &trawlv1.Submission{Name: "grpc", Urls: []string{site.URL}, WaitFor: "body.ready"})
	must(t, err)
	for _, job := range []string{"rest", "grpc"} {
		s.Await(job, "finished")
		items := s.Items(job, 10)
		if len(items) != 1 || !strings.Contains(string(items[0].Data), `"title":"late"`) {
			t.Errorf("%s: the items are %+v", job, items)
		}
	}
}

func TestACorpusOverRESTAndGRPC(t *testing.T) {
	t.Parallel()
	s := serve(t, open)
	story := testsite.Body("text/html", "<p>"+testsite.Prose(1, 80))
	site := testsite.Serve(t, testsite.Routes{"/": testsite.Page("list", "/a", "/copy"), "/a": story, "/copy": story})
	s.Create(apitest.Job("rest", site.URL, `"dedupe":true,"accumulate":true`))
	_, err := s.RPC().CreateJob(t.Context(), &trawlv1.Submission{Name: "grpc", Urls: []string{site.URL}, Dedupe: true, Accumulate: true})
	must(t, err)
	for _, job := range []string{"rest", "grpc"} {
		s.Await(job, "finished")
		urls := apitest.URLs(s.Items(job, 1))
		slices.Sort(urls)
		if !slices.Equal(urls, []string{site.URL + "/", site.URL + "/a"}) {
			t.Errorf("%s: the items are from %q", job, urls)
		}
		why, err := s.RPC().Why(t.Context(), &trawlv1.WhyRequest{Name: job, Url: site.URL + "/copy"})
		must(t, err)
		if page := why.Pages[0]; page.CopyOf != site.URL+"/a" || page.CopyKind != "exact" {
			t.Errorf("%s: why gives %v", job, page)
		}
	}
}
