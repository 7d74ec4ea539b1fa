package server

import (
	"strings"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestBadInputNamesItsFieldAndChangesNothing(t *testing.T) {
	t.Parallel()
	s, site := serve(t, open), testsite.Serve(t, testsite.Tree(1))
	s.Create(apitest.Job("a", site.URL, `"start":false`))
	state := func() string {
		return s.Do(200, "GET /v1/jobs", "").Text + s.Do(200, "GET /v1/jobs/a/details", "").Text + s.Do(200, "GET /v1/schedules", "").Text
	}
	before := state()
	with := func(member string) string { return `{"urls":["` + site.URL + `"],` + member + `}` }
	const create = "POST /v1/jobs"
	for _, c := range []struct{ request, body, field, says string }{
		{create, ``, "urls", "spider"},
		{create, `[]`, "", "JSON object"},
		{create, "{\n\"name\": 'a'}", "", "line 2"},
		{create, with(`"name":"b"`) + "{}", "", "not JSON"},
		{create, with("\"user_agent\":\"\xff\""), "", "UTF-8"},
		{create, `{"urls":"` + site.URL + `"}`, "urls", "a list"},
		{create, `{"urls":["` + site.URL + `","http://[x"]}`, "urls[1]", ""},
		{create, `{"urls":[""]}`, "urls[0]", ""},
		{create, with(`"depth":3`), "depth", "unknown field"},
		{create, with(`"start":"no"`), "start", "true or false"},
		{create, with(`"name":"a b"`), "name", "not a job name"},
		{create, with(`"limits":3`), "limits", "an object"},
		{create, with(`"limits":{"depth":-1}`), "limits.depth", "0 or more"},
		{create, with(`"limits":{"depth":1.5}`), "limits.depth", "whole number"},
		{create, with(`"limits":{"delay":250}`), "limits.delay", "unit"},
		{create, with(`"limits":{"concurrency":0}`), "limits.concurrency", "1 or more"},
		{create, with(`"limits":{"timeout":[]}`), "limits.timeout", "unit"},
		{create, with(`"limits":{"max_body":"1TB"}`), "limits.max_body", "256 MiB"},
		{create, with(`"limits":{"dealy":"1s"}`), "limits.dealy", "delay"},
		{create, with(`"scope":"site"`), "scope", "domain"},
		{create, with(`"exclude":["("]`), "exclude", "regular expression"},
		{create, with(`"drop_params":["sid=1"]`), "drop_params", "sid=1"},
		{create, with(`"headers":{"A":"b\r\nC: d"}`), "headers.A", "control character"},
		{create, with(`"vars":{"a":"b"}`), "vars", "spider"},
		{create, with(`"outputs":["out.jsonl"]`), "outputs[0]", "operator"},
		{create, spiderJob("start: [\n"), "spider", "spider:2:"},
		{"PATCH /v1/jobs/a/limits", `{"retries":1,"timeout":"soon"}`, "limits.timeout", "unit"},
		{"PATCH /v1/jobs/a/limits", `{"depth":2}`, "limits.depth", "cannot change"},
		{"PUT /v1/schedules/a", `{"cron":"61 * * * *"}`, "cron", ""},
		{"PUT /v1/schedules/a", `{"cron":"@daily","timezone":"Mars/Olympus"}`, "timezone", "Mars"},
		{"GET /v1/jobs/a/items?limit=0", "", "limit", "1 or more"},
		{"GET /v1/jobs/a/items?cursor=x", "", "cursor", ""},
		{"GET /v1/jobs/a/items?cursor=1.x", "", "cursor", ""},
		{"GET /v1/jobs/a/items?format=xml", "", "format", "csv"},
		{"GET /v1/jobs/a/pages?status=failed", "", "status", "state"},
		{"GET /v1/jobs/a/pages?state=lost", "", "state", "failed"},
		{"GET /v1/jobs/a/notes", "", "kind", "rejection"},
		{"GET /v1/jobs/a/why", "", "url", ""},
	} {
		if p := s.Do(400, c.request, c.body).Problem(); p.Field != c.field || !strings.Contains(p.Detail, c.says) {
			t.Errorf("%s %s: %+v, want the field %q and %q", c.request, c.body, p, c.field, c.says)
		}
	}
	s.Do(404, "POST /v1/jobs/b/pause", "").Problem()
	s.Do(404, "GET /v1/jobs/b/events", "").Problem()
	s.Do(404, "PUT /v1/schedules/b", `{"cron":"@daily"}`).Problem()
	s.Do(404, "GET /v2", "").Problem()
	s.Do(405, "GET /v1/jobs/a/pause", "").Problem()
	s.Do(200, "POST /v1/check", "\ufeff"+with(`"limits":{"depth":3.0,"max_pages":1e6}`))
	if after := state(); after != before || len(site.Hits()) > 0 {
		t.Errorf("%s\nbecame\n%s\nwith %d requests", before, after, len(site.Hits()))
	}
}

func TestASpidersMistakesComeByLine(t *testing.T) {
	t.Parallel()
	spider := strings.NewReplacer("fields", "feilds", "0s", "soon").Replace(titleSpider("a", tree(t, 1), ""))
	p := serve(t, open).Do(400, "POST /v1/jobs", spiderJob(spider)).Problem()
	if len(p.Mistakes) != 2 || p.Mistakes[0].Line != 3 || p.Mistakes[1].Line != 7 || !strings.Contains(p.Mistakes[1].Message, `"fields"`) {
		t.Errorf("%+v", p)
	}
}
