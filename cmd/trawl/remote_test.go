package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/demosite"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// stageWorker starts a worker, and waits until it takes work.
func (sh *shell) stageWorker(args ...string) *process {
	sh.Helper()
	return sh.start(append([]string{"worker"}, args...)...).comesToSay("listening at", "taking tasks from")
}

// comesToSay waits until standard error holds one of the texts.
func (p *process) comesToSay(texts ...string) *process {
	p.t.Helper()
	testsite.Eventually(p.t, fmt.Sprintf("trawl %q to say %q", p.Args[1:], texts), func() bool {
		for _, text := range texts {
			if strings.Contains(p.stderr.String(), text) {
				return true
			}
		}
		return false
	})
	return p
}

func TestWorkersOverTLSAndASaverThatIsKilled(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/3" {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		testsite.Tree(100)(w, r)
	}))
	sh, id := newShell(t), testserver.NewIdentity(t)
	sh.env = []string{"TRAWL_TOKEN=s3cr3t-token"}
	fetcher, saver := testserver.FreeAddr(t), testserver.FreeAddr(t)
	worker := sh.stageWorker("--listen", fetcher, "--tls-cert", id.Pair, "--tls-key", id.Pair)
	saving := sh.stageWorker("--listen", saver, "-o", "saved.jsonl", "-v")
	secure := "https://" + fetcher + "?ca_certs=" + id.CA
	args := []string{"crawl", site.URL + "/0", "--delay", "0", "--per-host", "4", "--timeout", "5m", "--markdown", "--workers"}

	crawl := sh.start(append(args, secure, "-o", "jsonrpc+http://"+saver, "-o", "here.jsonl")...)
	saving.comesToSay("saved").kill()
	sh.stageWorker("--listen", saver, "-o", "saved.jsonl")
	close(release)
	crawl.exits(0)
	if here := sh.read("here.jsonl"); sh.read("saved.jsonl") != here || len(titles(t, here)) != 100 || !strings.Contains(here, `"markdown"`) {
		t.Errorf("the saver has\n%s\nand the crawl\n%s", sh.read("saved.jsonl"), here)
	}

	sh.run(1, append(args, "https://"+fetcher)...).says("certificate")
	sh.run(1, "crawl", site.URL, "-o", "jsonrpc+"+secure).says("saves nothing")
	sh.env = []string{"TRAWL_TOKEN=another"}
	sh.run(1, append(args, secure)...).says("refuses the token")
	worker.signal(os.Interrupt).exits(0)
}

func TestSpiderOnABrokerNamesTheMissingStage(t *testing.T) {
	t.Parallel()
	broker, site, sh := testserver.Redis(t).URL(), testsite.Serve(t, demosite.Handler()), newShell(t)
	sh.write("shops.yaml", demosite.Spider)
	args := []string{"crawl", "shops.yaml", "--var", "site=" + site.URL}
	fetcher := sh.stageWorker("--broker", broker, "--stage", "fetch")
	crawl := sh.start(append(args, "--broker", broker)...).comesToSay("no worker runs the parse stage")
	newShell(t).stageWorker("--broker", broker, "--stage", "parse") // where there is no spider's file
	got, want := titles(t, crawl.exits(0).stdout.String()), titles(t, sh.run(0, args...).stdout.String())
	if len(got) != 36 || !maps.Equal(got, want) {
		t.Errorf("the workers gave %v, want %v", got, want)
	}
	fetcher.signal(os.Interrupt).exits(0)
}

func TestWorkersNeverPutASecretInAnItem(t *testing.T) {
	t.Parallel()
	site := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { testsite.Page(r.URL.RawQuery)(w, r) }))
	sh, addr := newShell(t), testserver.FreeAddr(t)
	worker := sh.stageWorker("--listen", addr, "-v")
	sh.write("s.yaml", "name: s\nstart: '"+site.URL+"/?key=${env:KEY}'\nparsers: {p: {items: [{type: t, fields: {title: title}}]}}")
	sh.env = []string{"KEY=s3cr3t-key"}
	crawl := sh.run(0, "crawl", "s.yaml", "--workers", addr).prints(`"title":"key=${env:KEY}"`)
	if site.Count("/?key=s3cr3t-key") != 1 || strings.Contains(crawl.stdout.String()+worker.stderr.String(), "s3cr3t") {
		t.Errorf("the site was asked for %q\n%s%s", site.Targets(), &crawl.stdout, &worker.stderr)
	}
}

func TestWorkersBadUsage(t *testing.T) {
	t.Parallel()
	sh, nobody := newShell(t), testserver.FreeAddr(t)
	sh.write("s.yaml", "name: s\nstart: http://"+nobody+"\nparsers: {shop: {remote: true}}")
	for command, want := range map[string]string{
		"worker --listen 0.0.0.0:0 --no-token":             "needs a token",
		"worker --stage fetch":                             "either --listen or --broker",
		"worker --listen :0 --stage save":                  "unknown stage",
		"worker --listen :0 --label a.b":                   "is no label",
		"worker --listen :0 -o out.txt":                    "unknown kind of output",
		"worker --broker nats://" + nobody:                 "unknown kind of broker",
		"crawl s.yaml":                                     "needs --workers or --broker",
		"crawl s.yaml --workers ftp://" + nobody:           "must start with http://",
		"crawl s.yaml --insecure --workers " + nobody:      "to 'trawl worker'",
		"crawl s.yaml --broker amqp://" + nobody + "?pre=": "pre",
	} {
		sh.run(2, strings.Fields(command)...).says(want)
	}
	refused := sh.run(1, "crawl", "s.yaml", "--broker", "amqp://ann:s3cr3t@"+nobody).says("broker amqp://", "refused")
	if strings.Contains(refused.stderr.String(), "s3cr3t") {
		t.Errorf("the password was shown: %s", &refused.stderr)
	}
}

func TestTheSummaryNamesTheStageThatTimeRanOutOn(t *testing.T) {
	t.Parallel()
	sh, site, addr := newShell(t), testsite.Serve(t, testsite.Tree(1)), testserver.FreeAddr(t)
	sh.stageWorker("--listen", addr, "--stage", "parse")
	// A busy machine may need longer to ask for the first page at all.
	for limit := time.Second; ; limit *= 2 {
		said := sh.run(1, "crawl", site.URL+"/0", "--workers", addr, "--max-time", limit.String()).stderr.String()
		if strings.Contains(said, "held up  waiting: no worker runs the fetch stage") {
			return
		} else if limit > 30*time.Second {
			t.Fatal(said)
		}
	}
}
