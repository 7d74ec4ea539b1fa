//go:build unix

package main

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// outage is a crawl on two nodes that has been brought half way.
type outage struct {
	cluster
	site          *gatedTree
	args          []string
	crawl, worker *process
}

const outagePages = 200

func halfWay(t *testing.T, store string, workerArgs ...string) *outage {
	o := &outage{cluster: newCluster(t, store), site: newGatedTree(t, outagePages)}
	o.args = o.site.crawl("-o", "out.jsonl", "--lease", "4s", "--concurrency", "4")
	o.crawl = o.start(o.args...)
	o.worker = o.cluster.worker(append(workerArgs, "--concurrency", "4")...).willSay("joined tree")
	o.site.pass(t, outagePages/3, 0)
	return o
}

func (o *outage) whole() {
	o.Helper()
	wholeTree(o.T, o.site.Site, outagePages, o.read("out.jsonl"))
	if got := o.status("tree").Counts; got != (engine.Counts{Done: outagePages, Items: outagePages}) {
		o.Errorf("counts: %+v", got)
	}
}

func (o *outage) ends() {
	o.Helper()
	o.site.open()
	o.crawl.exits(0)
	o.whole()
	o.worker.willSay("left tree").signal(syscall.SIGTERM).exits(0)
}

func TestRedisIsKilledAndRestartedFromItsAOF(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	o := halfWay(t, server.URL())
	server.Kill()
	o.site.open()
	o.crawl.willSay("Redis is not available, so the crawl waits")
	o.worker.willSay("Redis is not available")
	server.Start(t)
	o.ends()
	o.crawl.says("the crawl goes on")
}

func TestAnInterruptDoesNotWaitForRedis(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	o := halfWay(t, server.URL())
	server.Kill()
	o.site.open()
	o.crawl.willSay("Redis is not available").signal(syscall.SIGINT)
	o.worker.signal(syscall.SIGTERM).exits(0)
	o.crawl.exits(130)
	server.Start(t)
	o.run(0, o.args...)
	o.whole()
}

// A server that comes back from a snapshot is what an unconfirmed failover leaves.
func TestRedisLosesItsLastWrites(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t, "appendonly no")
	o := halfWay(t, server.URL())
	o.crawl.willSay("persistence is off")
	server.Do(t, "SAVE")
	o.site.pass(t, outagePages/3, 0)
	o.until("tree", "later items to be delivered", func(s engine.Status) bool { return len(s.Outputs) > 0 && s.Outputs[0].Delivered > outagePages/2 })
	server.Kill()
	server.Start(t)
	o.site.open()
	o.crawl.exits(1).says("the store has lost items that were already delivered", "the same command")
	o.crawl = o.start(o.args...) // the worker has gone on, with what it remembers having stored
	o.ends()
}

// itemsOnly returns a master that has items of the site's pages, but not the pages.
func itemsOnly(t *testing.T, masters []*testserver.RedisServer) int {
	if masters[0].Do(t, "KEYS *:pages") == "" {
		return 0
	}
	return 1
}

func clusterURL(masters []*testserver.RedisServer) string {
	return "redis://" + masters[0].Addr + "," + masters[1].Addr + "?partitions=4"
}

// refusesAndRecovers checks that a crawl which has lost items is not published, and
// that the same command then gets all pages.
func (o *outage) refusesAndRecovers() {
	o.Helper()
	o.site.open()
	said := o.crawl.exits(1).says("nothing was published", "Run the crawl command again").stderr.String()
	if o.exists("out.jsonl") || strings.Contains(said, "Nothing is lost") {
		o.Errorf("it published, or said:\n%s", said)
	}
	o.run(1, "retry", "tree").says("cannot be continued or published")
	o.run(1, "publish", "tree").says("cannot be continued or published")
	o.crawl = o.start(o.args...)
	o.ends()
}

func TestAClusterMasterRestartsFromItsSnapshot(t *testing.T) {
	t.Parallel()
	begin := func(t *testing.T) (*outage, *testserver.RedisServer) {
		masters := testserver.RedisCluster(t, 2, "appendonly no")
		o := halfWay(t, clusterURL(masters))
		master := masters[itemsOnly(t, masters)]
		master.Do(t, "SAVE")
		o.site.pass(t, outagePages/3, 0)
		o.until("tree", "later items", func(s engine.Status) bool { return s.Counts.Items > outagePages/2 })
		return o, master
	}
	t.Run("while nodes run", func(t *testing.T) {
		t.Parallel()
		o, master := begin(t)
		master.RestartInCluster(t)
		o.refusesAndRecovers()
	})
	t.Run("while only a worker runs", func(t *testing.T) {
		t.Parallel()
		o, master := begin(t)
		o.crawl.kill()
		master.RestartInCluster(t)
		o.site.open()
		o.worker.willSay("left tree")
		o.run(0, "status", "tree").prints("stopped").prints("the store lost some")
		o.crawl = o.start(o.args...)
		o.ends()
	})
	t.Run("while no process runs", func(t *testing.T) {
		t.Parallel()
		o, master := begin(t)
		o.crawl.kill()
		o.worker.kill()
		master.RestartInCluster(t)
		o.site.open()
		o.run(0, o.args...).says("Redis lost some pages or items of the last run")
		o.whole()
	})
}

func TestAClusterMasterForgetsTheRunItself(t *testing.T) {
	t.Parallel()
	masters := testserver.RedisCluster(t, 2, "appendonly no")
	o := halfWay(t, clusterURL(masters))
	lost := masters[0]
	if lost.Do(t, "KEYS *:run") == "" {
		lost = masters[1]
	}
	lost.RestartInCluster(t) // it has no snapshot
	o.site.open()
	said := o.crawl.exits(1).says("Redis has lost it", "the same command").stderr.String()
	if o.exists("out.jsonl") || strings.Contains(said, "Nothing is lost") {
		t.Errorf("it published, or said:\n%s", said)
	}
	o.run(0, o.args...)
	o.whole()
}

func TestARunThatFailedTheGateAndThenLostWritesCannotBePublished(t *testing.T) {
	t.Parallel()
	masters := testserver.RedisCluster(t, 2, "appendonly no")
	c := newCluster(t, clusterURL(masters))
	_, spider := sharedKeysSpider(t, "")
	c.write("shop.yaml", strings.Replace(spider, "key: name, ", "", 1)+"expect: {product: {min: 51}}\n")
	for _, master := range masters {
		master.Do(t, "SAVE") // before the run exists
	}
	c.run(1, "crawl", "shop.yaml", "--delay", "0", "-o", "out.jsonl").says("trawl publish shop")
	lost := masters[0] // the one that does not know the job
	if lost.Do(t, "KEYS *:run") != "" {
		lost = masters[1]
	}
	lost.RestartInCluster(t)
	c.run(1, "publish", "shop", "-o", "out.jsonl").says("cannot be continued or published")
	if c.exists("out.jsonl") {
		t.Error("it was published")
	}
	c.run(3, "items", "shop").says("some items are missing")
	c.run(1, "crawl", "shop.yaml", "--delay", "0", "-o", "out.jsonl").says("run 2", "trawl publish shop")
	c.run(0, "publish", "shop")
	if got := strings.Count(c.read("out.jsonl"), "\n"); got != 50 {
		t.Errorf("%d items", got)
	}
}

func TestAClusterMasterFailsOverToAStaleReplica(t *testing.T) {
	t.Parallel()
	masters := testserver.RedisCluster(t, 2)
	replicas := []*testserver.RedisServer{masters[0].AddReplica(t, masters[1]), masters[1].AddReplica(t, masters[0])}
	o := halfWay(t, clusterURL(masters))
	lost := itemsOnly(t, masters)
	replicas[lost].Await(t, "KEYS *", ":items")
	replicas[lost].StopReplicating(t)
	o.site.pass(t, outagePages/3, 0)
	o.until("tree", "later items", func(s engine.Status) bool { return s.Counts.Items > outagePages/2 })
	masters[lost].Kill()
	replicas[lost].Do(t, "CLUSTER FAILOVER TAKEOVER")
	o.refusesAndRecovers()
}

func TestRepliesAreLost(t *testing.T) {
	t.Parallel()
	for _, partitions := range []string{"1", "3"} {
		t.Run(partitions+" partitions", func(t *testing.T) {
			t.Parallel()
			relay := testserver.NewRelay(t, testserver.Redis(t).Addr)
			commits, others := relay.LoseReplies(":collisions", 3), relay.LoseReplies(":leases", 7)
			c, site := newCluster(t, "redis://"+relay.Addr+"?partitions="+partitions), testsite.Serve(t, testsite.Tree(outagePages))
			// With this lease, a page whose lease went unheard would not come back by itself.
			crawl := c.run(0, "crawl", site.URL+"/0", "--job", "tree", "--delay", "0", "--per-host", "8", "--lease", "1h")
			wholeTree(t, site, outagePages, crawl.stdout.String())
			got := c.status("tree")
			if got.Counts != (engine.Counts{Done: outagePages, Items: outagePages}) || got.Collisions > 0 || len(site.Targets()) != outagePages {
				t.Errorf("%d requests; %+v", len(site.Targets()), got)
			}
			if commits() == 0 || others() == 0 {
				t.Errorf("%d replies to commits were lost, and %d others", commits(), others())
			}
		})
	}
}

func TestANodeIsCutOffAndLetBack(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	relay := testserver.NewRelay(t, server.Addr)
	o := halfWay(t, server.URL()+"?partitions=3", "--store", "redis://"+relay.Addr)
	o.until("tree", "both nodes to be in mid-fetch", func(s engine.Status) bool { return s.Counts.Active == 8 })
	relay.Cut(true)
	o.site.pass(t, 20, 0)
	o.worker.willSay("Redis is not available")
	o.until("tree", "the node's leases to lapse", func(s engine.Status) bool {
		o.site.pass(t, 1, 0)
		return len(s.Nodes) == 1 && strings.Contains(o.run(0, "pages", "tree", "--json").stdout.String(), `"failed_attempts":1`)
	})
	relay.Cut(false)
	o.until("tree", "the node to be back", func(s engine.Status) bool { return len(s.Nodes) == 2 })
	o.ends()
}

func TestASentinelFailover(t *testing.T) {
	t.Parallel()
	master := testserver.Redis(t, "repl-diskless-sync-delay 0")
	for range 2 {
		testserver.Redis(t, "repl-diskless-sync-delay 0", "replicaof 127.0.0.1 "+testserver.Port(master.Addr)).Await(t, "INFO replication", "master_link_status:up")
	}
	sentinel := testserver.Sentinel(t, master)
	sentinel.Await(t, "INFO sentinel", "slaves=2")
	newShell(t).run(2, "jobs", "--store", sentinel.URL()).says("that is a Sentinel")
	o := halfWay(t, "redis+sentinel://"+testserver.FreeAddr(t)+","+sentinel.Addr+"/main/0?replicas=1")
	o.site.pass(t, 10, outagePages/3)
	master.Kill()
	sentinel.Do(t, "SENTINEL SET main down-after-milliseconds 1500")
	testsite.Eventually(t, "another master", func() bool {
		return !strings.HasSuffix(sentinel.Do(t, "SENTINEL get-master-addr-by-name main"), testserver.Port(master.Addr))
	})
	sentinel.Do(t, "SENTINEL SET main down-after-milliseconds 120000") // so that it fails over only once
	o.ends()
}

func TestAClusterMasterFailsOver(t *testing.T) {
	t.Parallel()
	masters := testserver.RedisCluster(t, 2)
	replicas := []*testserver.RedisServer{masters[0].AddReplica(t, masters[1]), masters[1].AddReplica(t, masters[0])}
	o := halfWay(t, "redis://"+masters[0].Addr+","+masters[1].Addr+"?replicas=1&partitions=4")
	o.site.pass(t, 10, outagePages/3)
	lost := 0 // the one that has the site's pages
	if masters[0].Do(t, "KEYS *:pages") == "" {
		lost = 1
	}
	masters[lost].Kill()
	replicas[lost].Do(t, "CLUSTER FAILOVER TAKEOVER") // as the others would have it do, after their time-out
	replicas[lost].AddReplica(t, masters[1-lost])
	o.ends()
}

func TestManyHostsOnThreeClusterMasters(t *testing.T) {
	t.Parallel()
	const hosts, pages = 48, 7 // so many that chance leaves no master without one
	masters := testserver.RedisCluster(t, 3)
	for _, master := range masters {
		master.Do(t, "ACL SETUSER "+account)
	}
	c := newCluster(t, "redis://"+testserver.AccountInURL+masters[0].Addr)
	// Each host has a tree, and a redirect to the next host's, whose root has no other link.
	sites, ready := make([]*testsite.Site, hosts), make(chan struct{})
	for i := range sites {
		sites[i] = testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if await(t, ready); r.URL.Path == "/next" {
				testsite.Redirect(sites[(i+1)%hosts].URL+"/0")(w, r)
				return
			}
			testsite.Tree(pages)(w, r)
		}))
	}
	args := []string{"crawl", "--job", "many", "--delay", "10ms", "--per-host", "1", "--timeout", "5m", "--depth", "2"}
	for _, site := range sites {
		args = append(args, site.URL+"/next")
	}
	crawl := c.start(args...)
	c.worker("--store", "redis://"+testserver.FreeAddr(t)+","+masters[1].Addr).willSay("joined many")
	c.worker("--store", masters[2].URL()).willSay("joined many")
	close(ready)
	got := titles(t, crawl.exits(0).stdout.String())
	if len(got) != hosts*pages {
		t.Errorf("%d items, want %d", len(got), hosts*pages)
	}
	for _, site := range sites {
		for _, hit := range site.Hits() {
			if hit.InFlight > 1 || site.Count(hit.Target) > 1 {
				t.Errorf("%s%s came with %d in flight, %d times", site.URL, hit.Target, hit.InFlight, site.Count(hit.Target))
			}
		}
	}
	for _, master := range masters {
		if master.Do(t, "KEYS *:items") == "" || master.Do(t, "KEYS *:pages") == "" {
			t.Errorf("the master %s has no share", master.Addr)
		}
	}
	c.run(0, "why", "many", sites[1].URL+"/6").prints(sites[0].URL + "/next")
	c.run(2, "jobs", "--store", "redis://"+masters[0].Addr+"/1").says("only database 0")
	c.run(0, "delete", "many")
	testsite.Eventually(t, "all keys but the layout to go", func() bool {
		return len(strings.Fields(masters[0].Do(t, "KEYS *")+" "+masters[1].Do(t, "KEYS *")+" "+masters[2].Do(t, "KEYS *"))) == 1
	})
}

func TestAFullRedisPausesTheCrawlAndCanBeDrained(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	newCluster(t, server.URL()).run(0, "crawl", testsite.Serve(t, testsite.Tree(1)).URL+"/0", "--job", "old", "--delay", "0")
	o := halfWay(t, server.URL())
	server.Do(t, "CONFIG SET maxmemory 1")
	o.site.open()
	o.crawl.willSay("Redis is full, so the crawl is paused")
	status := o.until("tree", "the nodes to report it, and the output to catch up", func(s engine.Status) bool {
		return strings.Contains(fmt.Sprint(s.Nodes), "Redis is full") && len(s.Outputs) > 0 && s.Outputs[0].Delivered == s.Counts.Items
	})
	if got := len(titles(t, o.run(0, "items", "tree").stdout.String())); got == 0 || int64(got) != status.Counts.Items {
		t.Errorf("read %d of %d items", got, status.Counts.Items)
	}
	o.run(0, "delete", "old")
	server.Do(t, "CONFIG SET maxmemory 0")
	o.ends()
}

func TestAnEvictingRedisIsRefused(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t, "maxmemory-policy allkeys-lru")
	c := newCluster(t, server.URL())
	c.run(1, "crawl", testsite.Serve(t, testsite.Tree(1)).URL).says("allkeys-lru", "noeviction")
	c.run(1, "worker").says("allkeys-lru", "noeviction")
	if keys := server.Do(t, "KEYS *"); keys != "" {
		t.Errorf("it wrote %s", keys)
	}
}

// account has the ACL that docs/cluster.md gives.
const account = testserver.Account + " on >" + testserver.AccountPassword + " ~trawl:* &trawl:* +@all -@admin -@dangerous +info"

func TestRedisWithTLSAndAnACL(t *testing.T) {
	t.Parallel()
	id := testserver.NewIdentity(t)
	server := testserver.RedisTLS(t, id, "user default off", "user "+account)
	at, files := server.Addr+"/2", "?ca="+id.CA+"&cert="+id.Pair
	o := halfWay(t, "rediss://"+testserver.AccountInURL+at+files)
	o.ends()
	for store, want := range map[string]string{
		"rediss://" + testserver.AccountInURL + at:                           "certificate",
		"rediss://" + testserver.Account + ":s3cr3t@" + at + files:           "WRONGPASS",
		"rediss://" + testserver.AccountInURL + at + files + "&prefix=other": "NOPERM",
	} {
		if said := o.run(1, "jobs", "--store", store).says(want).stderr.String(); strings.Contains(said+o.crawl.stderr.String(), "s3cr3t") {
			t.Errorf("the password is shown: %s", said)
		}
	}
}
