package server

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/schedule"
	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/engine"
)

// withClock returns a configuration whose clock stands at noon, and a function that adds a day.
func withClock(cfg Config) (Config, func()) {
	var days atomic.Int64
	cfg.Supervisor.Now = func() time.Time { return time.Date(2030, 1, 1+int(days.Load()), 12, 0, 0, 0, time.UTC) }
	return cfg, func() { days.Add(1) }
}

func (r running) awaitRun(job string, run int) engine.Status {
	r.T.Helper()
	return r.Until(job, "the scheduled run", func(s engine.Status) bool { return s.Run == run && s.State == "finished" })
}

func TestAScheduleOverTheAPI(t *testing.T) {
	t.Parallel()
	cfg, nextDay := withClock(open)
	s := serve(t, cfg)
	s.Create(apitest.Job("a", tree(t, 3), `"start":false`))
	s.Do(404, "GET /v1/schedules/a", "").Problem()
	set := apitest.As[schedule.Status](s.Do(200, "PUT /v1/schedules/a", `{"cron":"0 2 * * *","timezone":"Asia/Shanghai"}`))
	if !set.Next[0].Equal(time.Date(2030, 1, 1, 18, 0, 0, 0, time.UTC)) {
		t.Errorf("%+v", set)
	}
	nextDay()
	s.awaitRun("a", 1)
	s.Do(200, "PATCH /v1/jobs/a/limits", `{"max_pages":2}`)
	nextDay()
	if got := s.awaitRun("a", 2); got.Counts.Done != 2 {
		t.Errorf("the next run did not have the new limit: %+v", got)
	}

	s.finished(spiderJob(titleSpider("b", tree(t, 1), `schedule: {cron: "@daily"}`)))
	s.Do(204, "DELETE /v1/schedules/b", "")
	s.Status("b")
	s.Do(204, "DELETE /v1/jobs/a", "")
	if text := s.Do(200, "GET /v1/schedules", "").Text; text != `{"schedules":[]}`+"\n" {
		t.Errorf("left: %s", text)
	}
}

func TestTheOperatorsSpider(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the command is for sh")
	}
	dir := t.TempDir()
	path, out, gate := filepath.Join(dir, "own.yaml"), filepath.Join(dir, "own.jsonl"), filepath.Join(dir, "gate")
	write := func(pages int) {
		more := "schedule: {cron: \"0 2 * * *\"}\noutput: [" + out + "]\nafter: 'until [ -e " + gate + " ]; do sleep 0.05; done; echo $TRAWL_RUN_ITEMS'\n"
		must(t, os.WriteFile(path, []byte(titleSpider("own", tree(t, pages), more)), 0o600))
	}
	write(2)
	cfg, nextDay := withClock(Config{}) // it may reach private addresses even so
	cfg.Supervisor.Files = []string{path}
	s := serve(t, cfg)
	if state, origin := s.Status("own").State, s.details("own").Origin; state != "created" || origin != "file" {
		t.Errorf("before its time it is %s, from %s", state, origin)
	}
	write(4)
	nextDay()
	s.awaitRun("own", 1)
	if lines, err := os.ReadFile(out); strings.Count(string(lines), "\n") != 4 {
		t.Errorf("%v: %s", err, lines)
	}
	if p := s.Do(409, "POST /v1/jobs/own/start", "").Problem(); !strings.Contains(p.Detail, "command") {
		t.Errorf("%+v", p)
	}
	must(t, os.WriteFile(gate, nil, 0o600))
	s.Until("own", "its command", func(s engine.Status) bool { return s.After != nil && s.After.Output == "4\n" })

	// A client cannot borrow the file's trust, nor undo its schedule.
	foreign := titleSpider("own", tree(t, 1), "")
	s.Do(400, "POST /v1/jobs/own/retry", spiderJob(foreign)).Problem()
	s.Do(409, "POST /v1/jobs", `{"replace":true,"spider":`+quoted(foreign)+`}`).Problem()
	s.Do(409, "PUT /v1/schedules/own", `{"cron":"@hourly"}`).Problem()
	s.Do(409, "DELETE /v1/schedules/own", "").Problem()

	s.Move("own", "start")
	s.awaitRun("own", 2)
	s.stop()
	serveOn(t, s.store, open).Do(409, "POST /v1/jobs/own/start", "").Problem()
}

func TestAReplacedSpiderTakesItsScheduleAlong(t *testing.T) {
	t.Parallel()
	cfg, _ := withClock(open)
	s, start := serve(t, cfg), tree(t, 1)
	plain := `{"replace":true,"spider":` + quoted(titleSpider("a", start, "")) + `}`
	s.finished(spiderJob(titleSpider("a", start, `schedule: {cron: "@daily"}`)))
	s.Do(200, "GET /v1/schedules/a", "")
	s.finished(plain)
	s.Do(404, "GET /v1/schedules/a", "")

	// One that was set apart from the spider stays.
	s.Do(200, "PUT /v1/schedules/a", `{"cron":"@daily"}`)
	s.finished(plain)
	s.Do(200, "GET /v1/schedules/a", "")
}
