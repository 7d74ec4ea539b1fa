//go:build unix

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

var nightSeeds = flag.Uint64("night-seeds", 2, "how many seeds TestRandomNights plays on SQLite")

// TestRandomNights plays nights on a changing site with random faults and kills. After
// each, every output has the last good state or the true one, or the loss is accounted for.
func TestRandomNights(t *testing.T) {
	t.Parallel()
	for seed := range *nightSeeds {
		t.Run(fmt.Sprint("sqlite, seed ", seed), func(t *testing.T) {
			t.Parallel()
			newRandomNights(t, seed, filepath.Join(t.TempDir(), "trawl.db")).play(20)
		})
	}
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		newRandomNights(t, 1000, testserver.Redis(t).URL()+"?partitions=3").play(8)
	})
}

type randomNights struct {
	shop
	rng       *rand.Rand
	store     string
	args      []string
	requests  atomic.Int64
	away      atomic.Int64 // how many more requests for /list/3 get a 503
	products  int          // the highest number so far
	faultSays string       // what the summary calls a page with tonight's fault

	file, table []string // as they were after the last night
	goodRuns    int      // how many runs had been published after the last night with no fault
}

func newRandomNights(t *testing.T, seed uint64, store string) *randomNights {
	n := &randomNights{rng: rand.New(rand.NewPCG(seed, 0)), store: store, products: 200}
	n.shop = shop{shell: newShell(t), site: testsite.NewCatalog(n.products, 10)}
	n.url = testsite.Serve(t, n).URL
	n.args = []string{"crawl", "shop.yaml", "--store", store, "--keep-runs", "1000", "--lease", "1s", "--retries", "1", fmt.Sprint("--incremental=", seed%2 == 1)}
	n.write("shop.yaml", fmt.Sprintf(shopSpider, n.url)+"output: [shop.jsonl, 'shop.db?removals=delete']\n"+logAfter)
	return n
}

func (n *randomNights) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n.requests.Add(1)
	if r.URL.Path == "/list/3" && n.away.Add(-1) >= 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	n.site.ServeHTTP(w, r)
}

func (n *randomNights) play(nights int) {
	n.run(0, n.args...)
	n.file, n.table = n.truth(), n.truth()
	n.goodRuns = 1
	for night := range nights {
		var fault string
		n.site.Change(func(s *shopState) {
			n.changeProducts(s)
			fault = n.addFault(s)
		})
		for n.rng.IntN(2) == 0 {
			n.killAtRandom()
		}
		p := n.start(n.args...)
		_ = p.Wait() // check looks at its status
		n.check(p, fault)
		if n.Failed() {
			n.Fatalf("on night %d, with the fault %q:\n%s", night+2, fault, &p.stderr)
		}
	}
}

func (n *randomNights) changeProducts(s *shopState) {
	for range n.rng.IntN(10) {
		n.products++
		s.Prices[testsite.ProductName(n.products)] = n.rng.IntN(100)
	}
	for range n.rng.IntN(10) {
		delete(s.Prices, testsite.ProductName(n.rng.IntN(n.products)))
	}
	for range 10 {
		name := testsite.ProductName(n.rng.IntN(n.products))
		if _, onSale := s.Prices[name]; onSale {
			s.Prices[name] = n.rng.IntN(100)
		}
	}
}

// addFault replaces last night's fault, and returns a description of the new one or "".
func (n *randomNights) addFault(s *shopState) string {
	clear(s.Faults)
	s.PriceClass = "price"
	n.away.Store(0)
	n.faultSays = "failed"
	pages := (len(s.Prices) + s.PerPage - 1) / s.PerPage
	page := pages - n.rng.IntN([]int{3, pages}[n.rng.IntN(2)]) // often near the gate's threshold
	path := fmt.Sprint("/list/", page)
	handlers := []http.Handler{testsite.BlockPage(), testsite.Status(403), testsite.Status(404), testsite.Redirect("http://sso.invalid/")}
	switch kind := n.rng.IntN(9); {
	case kind < len(handlers):
		s.Faults[path] = handlers[kind]
		n.faultSays = []string{"should have items", "failed", "should have items", "failed"}[kind]
		return fmt.Sprint(kind, " at ", path)
	case kind == len(handlers):
		s.PriceClass = "cost"
		return "a new layout"
	case kind == len(handlers)+1:
		n.away.Store(1)
	}
	return ""
}

// killAtRandom kills a crawl in mid-run, or about when it publishes. It may be too late.
func (n *randomNights) killAtRandom() {
	p := n.start(n.args...)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = p.Wait() // any end will do
	}()
	requests := n.requests.Load() + n.rng.Int64N(30)
	before, _ := os.Stat(n.path("shop.jsonl"))
	ready := func() bool {
		now, err := os.Stat(n.path("shop.jsonl"))
		return n.requests.Load() > requests || err == nil && !os.SameFile(before, now)
	}
	extra := time.Duration(n.rng.IntN(2)*n.rng.IntN(30)) * time.Millisecond
	for !ready() {
		select {
		case <-ended:
			return
		case <-time.After(200 * time.Microsecond):
		}
	}
	time.Sleep(extra)
	_ = p.Process.Kill()
	<-ended
}

func (n *randomNights) check(p *process, fault string) {
	file, table, truth := n.lines("shop.jsonl"), n.rows("shop.db"), n.truth()
	published := n.checkAfter()
	switch exit := p.ProcessState.ExitCode(); {
	case fault == "":
		n.equal("a good night", []any{exit, file, table}, []any{0, truth, truth})
		n.goodRuns = published
	case exit == 1:
		n.equal("the last good state", []any{file, table}, []any{n.file, n.table})
	case exit == 0 || exit == 3:
		if 10*len(file) < 9*len(n.file) {
			n.Errorf("%d items replaced %d", len(file), len(n.file))
		}
		n.equal("wrong items in the file", missingFrom(truth, file), "[]")
		n.equal("wrong rows in the table", missingFrom(n.table, missingFrom(truth, table)), "[]")
		n.equal("items that the table lacks", missingFrom(table, file), "[]")
		if exit == 3 {
			p.says(n.faultSays, n.url+"/list/")
		}
		if exit == 3 || published == n.goodRuns+1 { // a second run confirms that a list is shorter
			deleted := missingFrom(names(table), names(n.table))
			n.equal("products on sale that a fault deleted", missingFrom(missingFrom(names(truth), deleted), deleted), "[]")
		}
	default:
		n.Errorf("exit status %d", exit)
	}
	n.file, n.table = file, table
}

// names returns the name in each "name=price".
func names(rows []string) (all []string) {
	for _, row := range rows {
		name, _, _ := strings.Cut(row, "=")
		all = append(all, name)
	}
	return all
}

// missingFrom returns the members of some that all lacks.
func missingFrom(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(some), func(s string) bool { return slices.Contains(all, s) })
}

// checkAfter checks that the command has seen the file of each published run, and no other.
// It returns their number.
func (n *randomNights) checkAfter() int {
	store, err := connect.Store(n.store, false)
	if err != nil {
		n.Fatal(err)
	}
	defer store.Close()
	runs, err := engine.History(n.Context(), store, "shop")
	if err != nil {
		n.Fatal(err)
	}
	var want []string
	for _, run := range slices.Backward(runs) {
		if run.State == "finished" {
			want = append(want, fmt.Sprintf("%d:%d", run.Run, run.Counts.Items))
		}
	}
	n.equal("the command's log", slices.Compact(strings.Fields(n.read("after.log"))), want)
	return len(want)
}

func TestThreeNightsOfThePostgreSQLManual(t *testing.T) {
	t.Parallel()
	spider, err := os.ReadFile("../../examples/spiders/postgres.yaml")
	if err != nil {
		t.Fatal(err)
	}
	rules, _, _ := strings.Cut(string(spider), "expect:")
	for name, rules := range map[string]string{"as it is": rules, "no field is required": strings.Replace(rules, ", required: true", "", 1)} {
		t.Run(name, func(t *testing.T) {
			s := shop{shell: newShell(t)}
			// The commands from CREATE TABLE on are about half of the site.
			blocked := fmt.Sprintf(`location ~ ^/sql-(create[t-z]|[d-z]) { if (-f %s) { return 200 "<title>Access denied</title>"; } }`, s.path("blocked"))
			site := testserver.Nginx(t, testserver.PostgresManual, blocked)
			s.write("postgres.yaml", rules+"after: echo $TRAWL_RUN_NUMBER >> after.log\n")
			crawl := []string{"crawl", "postgres.yaml", "--var", "site=" + site, "--delay", "0", "-o", "commands.jsonl", "-o", "commands.db"}
			outputs := func() []any {
				return []any{s.read("commands.jsonl"), query(t, "sqlite", s.path("commands.db"), "SELECT name || purpose || fetched_at FROM command")}
			}
			s.run(0, crawl...).says("183 items")
			good := outputs()
			s.write("blocked", "")
			s.run(1, crawl...).says("the items of type command fell by", site+"/sql-", "trawl publish")
			s.equal("the outputs", outputs(), good)
			if err := os.Remove(s.path("blocked")); err != nil {
				t.Fatal(err)
			}
			s.run(0, crawl...).says("183 items")
			s.equal("the command's log", s.read("after.log"), "1\n3\n")
		})
	}
}
