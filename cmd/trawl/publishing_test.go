//go:build unix

package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/trawl/trawl"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// shop is a folder with the spider shop.yaml, for a catalog of 200 products on ten pages.
type shop struct {
	*shell
	site *testsite.Catalog
	url  string
}

type shopState = testsite.CatalogState

const shopSpider = `start: %s/list/1
limits: {delay: 0s, retries: 0}
parsers:
  list:
    follow: "a[rel=next]"
    items: {type: product, each: li, key: [name], fields: {name: a, price: {css: .price, as: int}}}
`

// logAfter is a command that logs each run's number and the lines of its file.
const logAfter = `after: 'echo "$TRAWL_RUN_NUMBER:$(grep -c . "$TRAWL_RUN_FILES")" >> after.log'` + "\n"

func newShop(t *testing.T, more string) shop {
	s := shop{shell: newShell(t), site: testsite.NewCatalog(200, 20)}
	s.url = testsite.Serve(t, s.site).URL
	s.write("shop.yaml", fmt.Sprintf(shopSpider, s.url)+more)
	return s
}

func onBothStores(t *testing.T, test func(t *testing.T, store string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "trawl.db")) })
	t.Run("redis", func(t *testing.T) { test(t, testserver.Redis(t).URL()) })
}

// night changes the site, and crawls it.
func (s shop) night(exit int, change func(*shopState), args ...string) *process {
	s.Helper()
	if change != nil {
		s.site.Change(change)
	}
	return s.run(exit, append([]string{"crawl", "shop.yaml"}, args...)...)
}

func (s shop) rows(database string) []string {
	return query(s.T, "sqlite", s.path(database), "SELECT name || '=' || coalesce(price, 'null') FROM product")
}

func (s shop) lines(file string) (all []string) {
	for _, item := range decodeLines[trawl.Item](s.T, s.read(file)) {
		var data struct {
			Name  string
			Price json.RawMessage
		}
		if err := json.Unmarshal(item.Data, &data); err != nil {
			s.Fatal(err)
		}
		all = append(all, data.Name+"="+string(data.Price))
	}
	return slices.Sorted(slices.Values(all))
}

// truth returns what rows and lines should.
func (s shop) truth() (all []string) {
	s.site.Change(func(state *shopState) {
		for name, price := range state.Prices {
			all = append(all, name+"="+strconv.Itoa(price))
		}
	})
	return slices.Sorted(slices.Values(all))
}

func (s shop) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (s shop) exec(database, statement string) {
	s.Helper()
	db, err := sql.Open("sqlite", s.path(database))
	if err != nil {
		s.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(statement); err != nil {
		s.Fatal(err)
	}
}

func TestABadNightChangesNothingUntilItIsPublished(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		s := newShop(t, "output: [shop.jsonl, 'shop.db?removals=delete']\n"+logAfter)
		s.env = []string{"TRAWL_STORE=" + store}
		s.night(0, nil)
		good := s.truth()
		s.run(0, "publish", "shop").says("already published")

		s.night(1, func(s *shopState) { s.PriceClass = "cost" }).says("product.price (.price) is filled in 0%", s.url+"/list/", "trawl publish shop")
		for _, fault := range []http.Handler{testsite.BlockPage(), testsite.Status(403), testsite.Status(404), testsite.Redirect("http://sso.invalid/")} {
			s.night(1, func(s *shopState) { s.PriceClass, s.Prices["p0001"], s.Faults["/list/2"] = "price", 99, fault }).
				says("fell by 90%, from 200 in run 1 to 20", s.url+"/list/2", "trawl publish shop")
			s.night(1, nil, "--changes")
		}
		s.equal("the outputs", []any{s.lines("shop.jsonl"), s.rows("shop.db"), s.read("after.log")}, []any{good, good, "1:200\n"})

		s.night(1, func(s *shopState) { clear(s.Faults); s.Remove(21, 200) }).says("the site has fewer items")
		want := s.truth()
		s.site.Change(func(s *shopState) { s.Faults["/list/1"] = testsite.Status(500) })
		s.run(0, "publish", "shop").says("run 11: finished")
		s.equal("the outputs", []any{s.lines("shop.jsonl"), s.rows("shop.db"), s.read("after.log")}, []any{want, want, "1:200\n11:20\n"})
		s.night(1, nil).says("no start URL gave a page")
		s.run(2, "publish", "shop").says("nothing to publish")
		s.night(0, func(s *shopState) { clear(s.Faults) })
	})
}

func TestTheGateGivesWayToTheUser(t *testing.T) {
	t.Parallel()
	s := newShop(t, "expect: {product: {min: 1}}\noutput: shop.db\n")
	s.night(0, nil)
	s.night(1, func(s *shopState) { s.Remove(61, 200); s.Prices["p0001"] = 99 }).says("fell by 70%")
	s.equal("a held row", s.rows("shop.db")[0], "p0001=1")
	s.night(1, nil, "--hold=false")
	s.equal("a streamed row", s.rows("shop.db")[0], "p0001=99")
	s.night(0, nil, "--max-drop", "100%")
	s.equal("rows without removals=delete", len(s.rows("shop.db")), 200)

	s.write("shop.yaml", fmt.Sprintf(shopSpider, s.url)+"expect: {product: {max_drop: 90%, filled: {price: 0}}}")
	s.night(0, func(s *shopState) { s.Remove(11, 60); s.PriceClass = "cost" })
}

func TestExpectForEachHost(t *testing.T) {
	t.Parallel()
	s := newShop(t, "expect: {product: {min: 3, filled: {price: 0.9}, each_host: true}}")
	small := testsite.NewCatalog(205, 20)
	small.Change(func(s *shopState) { s.Remove(1, 200) })
	host := testsite.Serve(t, small).URL
	s.night(0, nil, host+"/list/1")
	small.Change(func(s *shopState) { s.PriceClass = "cost" })
	s.night(1, nil, host+"/list/1").says("on " + strings.TrimPrefix(host, "http://") + ", the field product.price (.price) is filled in 0% of 5 items")
	small.Change(func(s *shopState) { s.Faults["/list/1"] = testsite.BlockPage() })
	s.night(1, nil, host+"/list/1").says("expected at least 3 items of type product but found 0")
	s.write("shop.yaml", fmt.Sprintf(shopSpider, s.url))
	s.night(3, nil, host+"/list/1").says("the start host " + strings.TrimPrefix(host, "http://") + " gave items last time")
}

func TestADatabaseGetsEveryChange(t *testing.T) {
	t.Parallel()
	s := newShop(t, "changes: true\noutput: 'shop.db?removals=delete'\n")
	s.night(0, nil)
	s.night(0, func(s *shopState) { s.Prices["p0001"] = 99; s.Remove(2, 3) }, "-o", "-").prints(`"changed"`, `"removed"`)
	s.night(0, nil).says("3 items to")
	s.equal("after a run by hand", s.rows("shop.db"), s.truth())

	s.night(0, nil, "-o", "new.db")
	s.equal("a new database", s.rows("new.db"), s.truth())
	s.exec("shop.db", "DELETE FROM product")
	s.night(0, nil)
	s.equal("an emptied database", s.rows("shop.db"), s.truth())

	s.exec("shop.db", "CREATE TRIGGER broken BEFORE INSERT ON product BEGIN SELECT RAISE(ABORT, 'no price list'); END")
	s.night(1, func(s *shopState) { s.Prices = testsite.NewCatalog(220, 1).Prices }).says("halted", "no price list")
	s.exec("shop.db", "DROP TRIGGER broken")
	s.night(0, nil).says("continuing run 6")
	s.equal("after a halt", s.rows("shop.db"), s.truth())
}

func TestRowsWithoutAKeyBelongToTheirPage(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--changes=false", "--changes", "--hold=false"} {
		s := newShop(t, "")
		s.write("shop.yaml", strings.Replace(s.read("shop.yaml"), "key: [name], ", "", 1)+"output: shop.db")
		s.night(0, func(s *shopState) { s.Remove(6, 200); s.PerPage = 3 }, flag)
		s.night(0, func(s *shopState) { s.Remove(1, 1) }, flag)
		s.equal("a shorter list", s.rows("shop.db"), s.truth())
		s.night(3, func(s *shopState) { s.Faults["/list/2"] = testsite.Status(403) }, flag)
		s.equal("a page that was not read", s.rows("shop.db"), s.truth())
		s.night(0, withoutFaults, flag)
		s.night(3, withFault("/list/2", testsite.BlockPage()), flag)
		s.equal("a block page", s.rows("shop.db"), s.truth())
		s.night(0, withoutFaults, flag)
		s.night(0, func(s *shopState) { s.Remove(2, 2) }, flag)
		s.equal("a list with fewer pages", s.rows("shop.db"), s.truth())
	}
}

// holdAfter is a command that never ends the first time.
const holdAfter = `after: 'if [ -e begun ]; then echo "$TRAWL_RUN_NUMBER:$(grep -c . "$TRAWL_RUN_FILES")" >> after.log; else echo $$ > pid; mv pid begun; exec sleep 600; fi'` + "\n"

// killDuringAfter kills a process whose holdAfter has begun, and waits for the end of that too.
func (s shop) killDuringAfter(p *process, signal os.Signal) {
	s.Helper()
	testsite.Eventually(s.T, "the command", func() bool { return s.exists("begun") })
	p.signal(signal)
	_ = p.Wait() // it returns once the command has let go of standard error
}

func TestAfterRunsForEveryPublishedRun(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		for _, signal := range []os.Signal{os.Kill, syscall.SIGTERM} {
			s := newShop(t, fmt.Sprintf("name: %s\nchanges: true\noutput: changes.jsonl\n%s", signal, holdAfter))
			s.env = []string{"TRAWL_STORE=" + store}
			s.killDuringAfter(s.start("crawl", "shop.yaml"), signal)
			s.night(0, func(s *shopState) { s.Remove(1, 2) }).says("still due")
			s.equal("the command's log", s.read("after.log"), "1:200\n2:2\n")
		}
	})
}

func TestTheNextServerRunsADueCommand(t *testing.T) {
	t.Parallel()
	s := newShop(t, "output: shop.jsonl\n"+holdAfter)
	first := s.serve("shop.yaml")
	first.Move("shop", "start")
	s.killDuringAfter(first.process, os.Kill)
	s.serve("shop.yaml").Until("shop", "the command", func(s engine.Status) bool { return !s.After.Ended.IsZero() })
	s.equal("the command's log", s.read("after.log"), "1:200\n")
}

func TestPublishLeavesAFlagsCommandDue(t *testing.T) {
	t.Parallel()
	s := newShop(t, "output: shop.jsonl\n")
	const command = "echo $TRAWL_RUN_NUMBER >> after.log"
	s.night(0, nil, "--after", command)
	s.night(1, func(s *shopState) { s.Remove(21, 200) }, "--after", command)
	s.run(0, "publish", "shop").says("trawl publish shop --after")
	s.equal("a command from the store is not run", s.read("after.log"), "1\n")
	s.run(0, "publish", "shop", "--after", command)
	s.equal("the command's log", s.read("after.log"), "1\n2\n")
}

func TestPublishingOnAServer(t *testing.T) {
	t.Parallel()
	s := newShop(t, "output: shop.jsonl\n"+logAfter)
	server := s.serve("shop.yaml")
	published := func(status engine.Status) bool { return status.After != nil && !status.After.Ended.IsZero() }
	server.Move("shop", "start")
	server.Until("shop", "the first run", published)
	for i, publish := range []func(){
		func() { server.Move("shop", "publish") },
		func() { s.run(0, "publish", "shop", "--server", server.URL) },
		func() {
			if _, err := server.RPC().PublishJob(t.Context(), &trawlv1.JobName{Name: "shop"}); err != nil {
				t.Fatal(err)
			}
		},
	} {
		s.site.Change(func(s *shopState) { s.Remove([]int{81, 31, 11}[i], 200) })
		server.Move("shop", "start")
		if reason := server.Await("shop", "failed").Reason; !strings.Contains(reason, "trawl publish shop") {
			t.Errorf("the reason is %q", reason)
		}
		publish()
		server.Until("shop", "publishing", published)
		s.equal("the file", s.lines("shop.jsonl"), s.truth())
	}
	s.run(0, "publish", "shop", "--server", server.URL).prints("run 4 of shop is published")
	s.equal("the command's log", s.read("after.log"), "1:200\n2:80\n3:30\n4:10\n")
}

func TestARetryThatPublishesRunsTheCommand(t *testing.T) {
	t.Parallel()
	s := newShop(t, "output: shop.jsonl\n"+logAfter)
	s.night(0, nil)
	s.night(1, func(s *shopState) { s.Faults["/list/2"] = testsite.Status(403) })
	s.site.Change(func(s *shopState) { clear(s.Faults) })
	s.run(0, "retry", "shop")
	s.equal("the command's log", s.read("after.log"), "1:200\n2:200\n")
}

func TestANewStoreDoesNotEmptyADatabase(t *testing.T) {
	t.Parallel()
	s := newShop(t, "output: 'shop.db?removals=delete'\n")
	s.night(0, nil, "--store", "first.db")
	s.night(0, func(s *shopState) { s.Remove(1, 10) }, "--store", "second.db").says("deleted old rows")
	want := s.truth()
	s.night(0, func(s *shopState) { s.Faults["/list/2"] = testsite.BlockPage() }, "--store", "third.db").says("not deleted yet", "rows=170")
	s.equal("the rows", s.rows("shop.db"), want)
}

func TestANightWithNoChangesKeepsTheColumns(t *testing.T) {
	t.Parallel()
	s := newShop(t, "changes: true\noutput: 'shop-{run}.csv'\n")
	s.write("shop.yaml", strings.Replace(s.read("shop.yaml"), "name: a, ", "name: a, url: {css: a, attr: href}, ", 1))
	for range 3 {
		s.night(0, nil)
	}
	header, _, _ := strings.Cut(s.read("shop-1.csv"), "\n")
	s.equal("the columns", strings.Contains(header, "change,changed_fields,name,data_url,price"), true)
	s.equal("the files", []string{s.read("shop-2.csv"), s.read("shop-3.csv")}, []string{header + "\n", header + "\n"})
}
