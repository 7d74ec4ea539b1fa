package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/testing/testsite"
)

// titleSpider has no name, and reads one page.
func titleSpider(start string) string {
	return "start: " + start + "\nlimits: {delay: 0s}\nparsers: {p: {items: [{type: list, fields: {title: title}}]}}\n"
}

func (sh *shell) must(errs ...error) {
	sh.Helper()
	if err := errors.Join(errs...); err != nil {
		sh.Fatal(err)
	}
}

func TestAnOutputNeverReplacesAnInput(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), testsite.Serve(t, testsite.Page("any"))
	list := "url\n" + site.URL + "/1\n"
	today := time.Now().Format(time.DateOnly) + ".csv"
	for _, name := range []string{"list.csv", "out-7.csv", "part-00001.csv", today} {
		sh.write(name, list)
	}
	sh.write("cookies.json", "127.0.0.1\tFALSE\t/\tFALSE\t0\ta\tb\n")
	sh.write("s.yaml", titleSpider(site.URL)+"cookies: cookies.json\n")
	sh.write("own.yaml", titleSpider(site.URL)+"output: '{type}.csv'\n")
	sh.write("s.json", titleSpider(site.URL)+"output: s.json\n")
	sh.must(os.Symlink("list.csv", sh.path("soft.csv")), os.Link(sh.path("list.csv"), sh.path("hard.csv")), os.Symlink(".", sh.path("here")))

	for args, role := range map[string]string{
		"crawl --urls list.csv -o list.csv":                 "the start list",
		"crawl --urls list.csv -o ./list.csv?formulas=keep": "the start list",
		"crawl --urls soft.csv -o list.csv":                 "the start list",
		"crawl --urls list.csv -o hard.csv":                 "the start list",
		"crawl --urls out-7.csv -o out-{run}.csv":           "the start list",
		"crawl --urls part-00001.csv -o part.csv?split=1MB": "the start list",
		"crawl --urls " + today + " -o {date}.csv":          "the start list",
		"crawl own.yaml --urls list.csv":                    "the start list",
		"crawl --urls list.csv --log-file list.csv":         "the start list",
		"crawl ./s.json":                                      "the spider",
		"crawl s.yaml -o cookies.json":                        "the cookies file",
		"crawl s.yaml --store new.db -o here/new.db":          "the trawl store",
		"crawl s.yaml --log-file log.json -o log.json":        "the log file",
		"serve --store new.db -o all=new.db":                  "the trawl store",
		"serve --store served.db --listen 127.0.0.1:0 s.json": "the spider",
	} {
		sh.run(2, strings.Fields(args)...).says(role)
	}
	stdin, err := os.Open(sh.path("list.csv"))
	sh.must(err)
	defer stdin.Close()
	redirected := sh.command("crawl", "--urls", "-", "-o", "list.csv")
	redirected.Stdin = stdin
	redirected.start().exits(2).says("the start list")
	if len(site.Hits()) > 0 || sh.exists("new.db") || sh.exists("log.json") {
		t.Error("a refused command made a request or a file")
	}

	sh.run(0, "crawl", "--urls", "list.csv", "--job", "j", "--depth", "0", "--store", "j.db", "-o", "{type}.csv")
	sh.run(2, "items", "j", "--store", "j.db", "-o", "list.csv").says("the start list")
	sh.run(2, "items", "j", "--store", "j.db", "-o", "j.db").says("the trawl store")
	sh.run(2, "publish", "j", "--store", "j.db", "-o", "list.csv").says("the start list")
	sh.run(2, "retry", "j", "--store", "j.db", "-o", "soft.csv").says("the start list")
	if sh.read("list.csv") != list {
		t.Error("the list has changed")
	}
}

func TestTwoSpidersDoNotShareAJobByTheirFileName(t *testing.T) {
	t.Parallel()
	sh, one, two := newShell(t), testsite.Serve(t, testsite.Page("any")), testsite.Serve(t, testsite.Page("any"))
	for dir, start := range map[string]string{"a": one.URL, "checkout": one.URL, "b": two.URL} {
		sh.must(os.Mkdir(sh.path(dir), 0o777))
		sh.write(dir+"/spider.yaml", titleSpider(start))
	}
	sh.run(2, "serve", "--listen", "127.0.0.1:0", "a/spider.yaml", "b/spider.yaml").says("name:")
	sh.run(0, "crawl", "a/spider.yaml")
	sh.run(2, "crawl", "b/spider.yaml").says("name:", "--job", filepath.Join("a", "spider.yaml"))
	sh.run(2, "serve", "--listen", "127.0.0.1:0", "b/spider.yaml").says("name:")
	if len(two.Hits()) > 0 {
		t.Error("the refused spider made a request")
	}
	sh.run(0, "crawl", "b/spider.yaml", "--job", "b")

	sh.run(0, "crawl", "checkout/spider.yaml")
	sh.write("checkout/spider.yaml", titleSpider(two.URL+"/1"))
	sh.run(0, "crawl", "checkout/spider.yaml")
	sh.must(os.Rename(sh.path("checkout"), sh.path("moved")))
	sh.write("moved/spider.yaml", titleSpider(one.URL+"/2"))
	sh.run(0, "crawl", "moved/spider.yaml")
	sh.write("b/spider.yaml", titleSpider(two.URL)+"name: spider\n")
	sh.run(0, "crawl", "b/spider.yaml")
}

func TestAStartListLosesNothingSilently(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), testsite.Serve(t, testsite.Page("any"))
	sh.write("s.yaml", "{start: [], limits: {delay: 0s}, parsers: {p: {args: [name], items: [{type: t, key: [name], fields: {name: {arg: name}}}]}}}")
	sh.write("wrong.csv", "url,title\n"+site.URL+",a\n")
	sh.run(2, "crawl", "s.yaml", "--urls", "wrong.csv").says(`no column "name"`, `"title"`)

	sh.write("list.csv", fmt.Sprintf("url,Name\n%s,a\n%[1]s,b\n,c\n", site.URL))
	sh.run(3, "crawl", "s.yaml", "--urls", "list.csv").prints(`"name":"a"`, `"name":"b"`).says("list.csv:4", "unusable 1 start URL")
	sh.run(3, "retry", "s")
	if got := sh.status("s").UnusableStarts; got != 1 {
		t.Errorf("%d unusable starts, want 1", got)
	}
	if got := sh.status("s").Shortfalls; len(got) != 1 || !strings.HasPrefix(got[0], "1 start URL could not be used") {
		t.Errorf("the shortfalls are %q", got)
	}
}

func TestARunIsHaltedWhenItsArchiveGoes(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(dir string) error{
		"deleted":  os.RemoveAll,
		"moved":    func(dir string) error { return os.Rename(dir, dir+"-moved") },
		"replaced": func(dir string) error { return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777)) },
		"its file": func(dir string) error {
			open, err := filepath.Glob(filepath.Join(dir, "*.open"))
			return errors.Join(err, os.Remove(open[0]))
		},
	} {
		// With no answer to archive, only the check before publishing can notice.
		for _, answers := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", answers), func(t *testing.T) {
				t.Parallel()
				sh := newShell(t)
				var once sync.Once
				site := testsite.Serve(t, testsite.Routes{"/": testsite.Page("top", "/last"), "/last": func(w http.ResponseWriter, r *http.Request) {
					once.Do(func() {
						if err := damage(sh.path("warc")); err != nil {
							t.Error(err)
						}
					})
					if !answers {
						panic(http.ErrAbortHandler)
					}
					testsite.Page("last")(w, r)
				}})
				args := []string{"crawl", site.URL, "--job", "j", "--delay", "0", "--retries", "0", "--archive", "warc", "-o", "out.jsonl"}
				halted := sh.run(1, args...).says("halted", "deleted, moved or replaced", "--restart")
				if sh.exists("out.jsonl") || strings.Contains(halted.stderr.String(), "Nothing is lost") {
					t.Errorf("the run was published, or denies the loss:\n%s", halted.stderr.String())
				}
				if name == "moved" {
					sh.must(os.Rename(sh.path("warc-moved"), sh.path("warc")))
				}
				if !answers {
					sh.run(3, args...)
					return
				}
				sh.run(0, args...).says("run 1: finished", "2 done")
				if name == "moved" {
					sh.run(0, "crawl", site.URL, "--job", "replay", "--replay", "warc").says("2 done")
				}
			})
		}
	}
}

func TestDeleteRemovesTheSchedule(t *testing.T) {
	t.Parallel()
	sh, site := newShell(t), testsite.Serve(t, testsite.Page("any"))
	sh.write("file.yaml", titleSpider(site.URL)+"schedule: '0 2 29 2 *'\n")
	server := sh.serve("--allow-private", "file.yaml")
	server.Create(`{"name":"sent","urls":["` + site.URL + `"],"start":false}`)
	server.Do(http.StatusOK, "PUT /v1/schedules/sent", `{"cron":"0 2 29 2 *"}`)
	sh.run(0, "delete", "sent")
	server.Do(http.StatusNotFound, "GET /v1/schedules/sent", "")
	server.Do(http.StatusOK, "GET /v1/schedules/file", "")
	server.Do(http.StatusConflict, "DELETE /v1/jobs/file", "")
	sh.run(0, "delete", "file")
	server.Do(http.StatusNotFound, "GET /v1/schedules/file", "")
	server.signal(syscall.SIGTERM).exits(0)

	sh.serve("file.yaml").Do(http.StatusOK, "GET /v1/schedules/file", "")
}
