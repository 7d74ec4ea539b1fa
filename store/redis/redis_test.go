package redis

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/frontier/frontiertest"
	"github.com/trawl/trawl/internal/testing/leaktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestMain(m *testing.M) { leaktest.Main(m) }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// conform runs the suite on the server at an address that ends in "?" or "&".
func conform(t *testing.T, address string) {
	var stores atomic.Int32
	frontiertest.RunShared(t, func(t *testing.T) func() frontier.Store {
		prefix := "prefix=trawl:" + strconv.Itoa(int(stores.Add(1)))
		return func() frontier.Store {
			s, err := open(address + prefix)
			ok(t, err)
			return s
		}
	})
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) string{
		"Redis":   func(t *testing.T) string { return testserver.Redis(t).URL() + "?" },
		"Valkey":  func(t *testing.T) string { return testserver.Valkey(t).URL() + "?" },
		"Cluster": func(t *testing.T) string { return testserver.RedisCluster(t, 3)[0].URL() + "?partitions=7&" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conform(t, start(t))
		})
	}
}

func openAt(t testing.TB, address string) *store {
	t.Helper()
	s, err := open(address)
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

func refused(t *testing.T, address, want string) {
	t.Helper()
	if _, err := Open(address); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("%s: got %v, want %q and no password", address, err, want)
	}
}

func TestBadAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"redis://":                                              "HOST",
		"redis://u:s3cr3t@127.0.0.1:1/zero":                     "number of a database",
		"redis://u:s3cr3t/x@127.0.0.1:1/0":                      "%2F",
		"redis://127.0.0.1:1/0?partition=4":                     `unknown option "partition"`,
		"redis://127.0.0.1:1/0?partitions=0":                    "above 0",
		"redis://127.0.0.1:1/0?partitions=100000":               "at most 1024",
		"redis://127.0.0.1:1/0?prefix={a}":                      "a prefix is made of",
		"redis://127.0.0.1:1/0?ca=ca.pem":                       "does not ask for TLS",
		"redis+sentinel://127.0.0.1:1?sentinel_password=s3cr3t": "name the master",
	} {
		refused(t, address, want)
	}
}

func TestRefusesWhatItCannotUse(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	_, err := openAt(t, server.URL()+"?partitions=4").Create(t.Context(), "job", nil)
	ok(t, err)
	refused(t, server.URL()+"?partitions=8", "made with partitions=4")
	refused(t, "redis://"+server.Addr+","+server.Addr, "no node of a Cluster")
	server.Do(t, `SET trawl:{jobs}:layout "99 of another kind"`)
	refused(t, server.URL(), "use a newer trawl")
	server.Do(t, "SET trawl:{jobs}:layout mine")
	refused(t, server.URL(), "is not trawl's")
	server.Do(t, "CONFIG SET requirepass s3cr3t")
	refused(t, server.URL(), "wants a password")
	refused(t, "redis://:s3cr3t2@"+server.Addr, "WRONGPASS")
	server.Kill()
	refused(t, "redis://:s3cr3t@"+server.Addr, "connection refused")
}

// commitsAPage checks that a store can be written to, told of changes, and read.
func commitsAPage(t *testing.T, address string) {
	t.Helper()
	q := newRun(t, openAt(t, address), pagesOn(8, 8, ""), anyDepth)
	leases, err := q.Lease(t.Context(), 1)
	ok(t, err)
	ok(t, q.Commit(t.Context(), []frontier.Result{{Key: leases[0].Key, Token: leases[0].Token, State: frontier.PageDone}}))
	info, err := q.node.run.Info(t.Context())
	ok(t, err)
	if info.Pages[frontier.PageDone] != 1 || info.Pages[frontier.PageQueued] != 7 {
		t.Errorf("pages: %v", info.Pages)
	}
}

func TestAClusterOverTLS(t *testing.T) {
	t.Parallel()
	id := testserver.NewIdentity(t)
	masters := testserver.RedisClusterTLS(t, id, 2)
	commitsAPage(t, "rediss://"+masters[0].Addr+"?ca="+id.CA+"&cert="+id.Pair)
	if masters[1].Do(t, "KEYS *:pages") == "" {
		t.Error("the master that was not named has no pages")
	}
	refused(t, "rediss://"+masters[0].Addr, "certificate")
}

func TestSentinelsOverTLSWithPasswordsOfTheirOwn(t *testing.T) {
	t.Parallel()
	id := testserver.NewIdentity(t)
	master := testserver.RedisTLS(t, id, "user default off", "user "+testserver.Account+" on >"+testserver.AccountPassword+" ~* &* +@all")
	sentinel := testserver.Sentinel(t, master, "sentinel auth-user main "+testserver.Account, "sentinel auth-pass main "+testserver.AccountPassword,
		"user default off", "user watcher on >s3cr3t2 ~* &* +@all")
	at := "rediss+sentinel://" + testserver.AccountInURL + sentinel.Addr + "/main/1?"
	files, account := "ca="+id.CA+"&cert="+id.Pair, "&sentinel_username=watcher&sentinel_password=s3cr3t"
	commitsAPage(t, at+files+account+"2")
	refused(t, at+files+account+"3", "WRONGPASS")
	refused(t, at+files, "sentinel_password")
	refused(t, at+account[1:]+"2", "certificate")
}

func TestAStoreThatIsEmptiedIsMadeAgain(t *testing.T) {
	t.Parallel()
	server, ctx := testserver.Redis(t), t.Context()
	newRun(t, openAt(t, server.URL()+"?partitions=4"), nil, anyDepth)
	old := openAt(t, server.URL())
	server.Do(t, "FLUSHALL")
	_, err := old.Create(ctx, "next", nil)
	ok(t, err)
	if server.Do(t, "GET trawl:{jobs}:layout") != "2 4" {
		t.Error("it was not made with the partitions that other nodes go by")
	}

	server.Do(t, "FLUSHALL")
	newRun(t, openAt(t, server.URL()+"?partitions=3"), pagesOn(20, 20, ""), anyDepth)
	r, err := frontier.Latest(ctx, old, "job")
	ok(t, err)
	info, err := r.Info(ctx)
	ok(t, err)
	if info.Pages[frontier.PageQueued] != 20 {
		t.Errorf("a node that knew the old layout finds %v", info.Pages)
	}
}

func TestPartitionsAreSpreadOverTheSlots(t *testing.T) {
	if got := hashSlot("123456789"); got != 0x31c3 { // the check value in the Cluster specification
		t.Fatalf("slot %#x", got)
	}
	l, hosts := newLayout(16), make([]int, 16)
	for p, tag := range l.tags {
		if hashSlot(tag)/1024 != p {
			t.Errorf("partition %d is in slot %d", p, hashSlot(tag))
		}
	}
	for i := range 16000 {
		hosts[l.partitionOf(fmt.Sprintf("www.site%d.test:443", i))]++
	}
	if slices.Min(hosts) < 850 || slices.Max(hosts) > 1150 {
		t.Errorf("hosts by partition: %v", hosts)
	}
}

func pagesOn(hosts, n int, skip string) []frontier.Entry {
	entries := make([]frontier.Entry, n)
	for i := range entries {
		url := fmt.Sprintf("http://host%d.test/%s%d", i%hosts, skip, i)
		entries[i] = frontier.Entry{Key: frontier.NewKey(url), Host: fmt.Sprint("host", i%hosts), URL: url, Skip: skip}
	}
	return entries
}

func queueOf(t testing.TB, r frontier.Run, policy frontier.Policy) *queue {
	t.Helper()
	q, err := r.Queue(t.Context(), policy)
	ok(t, err)
	t.Cleanup(func() { ok(t, q.Close()) })
	return q.(*queue)
}

func newRun(t testing.TB, s *store, pages []frontier.Entry, policy frontier.Policy) *queue {
	t.Helper()
	r, err := s.Create(t.Context(), "job", nil)
	ok(t, err)
	q := queueOf(t, r, policy)
	ok(t, q.Add(t.Context(), pages))
	return q
}

var anyDepth = frontier.Policy{PerHost: 1, MaxDepth: -1}

func TestAPageThatKillsItsNodesEndsAsFailed(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	q := newRun(t, openAt(t, server.URL()), pagesOn(1, 1, ""), anyDepth)
	brief := frontier.Policy{MaxDepth: -1, Joined: true, Lease: 300 * time.Millisecond}
	for attempts := range minExpiries + 1 {
		victim := queueOf(t, q.node.run, brief)
		leases, err := victim.Lease(t.Context(), 1)
		victim.stop() // it renews nothing, as if dead
		if errors.Is(err, frontier.ErrDrained) {
			break // on a slow machine, a lease expired by itself
		}
		ok(t, err)
		if leases[0].Attempts < attempts {
			t.Errorf("%d attempts after %d deaths", leases[0].Attempts, attempts)
		}
	}
	q.node.wakeAll()
	if _, err := q.Lease(t.Context(), 1); !errors.Is(err, frontier.ErrDrained) {
		t.Fatal(err)
	}
	pages, _, err := q.node.run.Pages(t.Context(), frontier.PageFailed, "", 10)
	ok(t, err)
	if len(pages) != 1 || pages[0].Reason != "lease expired" || pages[0].Attempts != minExpiries+1 {
		t.Errorf("failed pages: %+v", pages)
	}
}

// No other node is there to take what a stalled one has let expire.
func TestAShortLeaseIsKeptAlive(t *testing.T) {
	t.Parallel()
	const lease = 200 * time.Millisecond
	s, ctx := openAt(t, testserver.Redis(t).URL()), t.Context()
	q := newRun(t, s, pagesOn(1, 1, ""), frontier.Policy{PerHost: 1, MaxDepth: -1, Lease: lease})
	leases, err := q.Lease(ctx, 1)
	ok(t, err)
	ends := func() time.Time {
		stored, err := s.client.ZRangeWithScores(ctx, q.node.run.partKey(0, "leases"), 0, 0).Result()
		ok(t, err)
		if len(stored) == 0 {
			t.Fatal("the lease has expired")
		}
		return time.UnixMicro(int64(stored[0].Score))
	}
	first := ends()
	testsite.Eventually(t, "the lease to be renewed", func() bool { return ends().After(first.Add(3 * lease)) })
	ok(t, q.Commit(ctx, []frontier.Result{{Key: leases[0].Key, Token: leases[0].Token, State: frontier.PageDone}}))
	pages, _, err := q.node.run.Pages(ctx, frontier.PageDone, "", 1)
	ok(t, err)
	if len(pages) != 1 {
		t.Error("the commit was refused")
	}
}

func TestAShortLeaseDoesNotCutARunsLimitsShort(t *testing.T) {
	t.Parallel()
	const lease = 100 * time.Millisecond
	s, ctx := openAt(t, testserver.Redis(t).URL()), t.Context()
	strict := newRun(t, s, pagesOn(1, 2, ""), frontier.Policy{PerHost: 1, MaxDepth: -1, Lease: time.Hour})
	queueOf(t, strict.node.run, frontier.Policy{MaxDepth: -1, Joined: true, Lease: lease}).stop() // as if dead
	stopped, err := s.client.Time(ctx).Result()
	ok(t, err)
	testsite.Eventually(t, "the short lease to expire on the server's clock", func() bool {
		now, err := s.client.Time(ctx).Result()
		ok(t, err)
		return now.Sub(stopped) > lease
	})
	leases, err := newRun(t, s, pagesOn(1, 5, ""), frontier.Policy{PerHost: 5, MaxDepth: -1}).Lease(ctx, 5)
	ok(t, err)
	if len(leases) != 1 {
		t.Errorf("another run got %d slots at once", len(leases))
	}
}

func TestAnOwnerThatLostItsClaimCanChangeNothing(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	s := openAt(t, server.URL())
	release, err := s.Claim(t.Context(), "job")
	ok(t, err)
	defer release()
	q := newRun(t, s, pagesOn(1, 1, ""), anyDepth)
	server.Do(t, `SET trawl:{jobs}:claim:job "id its rival"`)
	_, errMove := q.node.run.Move(t.Context(), frontier.Unfinished(), frontier.Finished, "")
	errCursor := q.node.run.SaveCursor(t.Context(), frontier.Cursor{Sink: "out"}, nil)
	testsite.Eventually(t, "the owner to notice", func() bool { return q.node.claim.check() != nil })
	_, errLease := q.Lease(t.Context(), 1)
	for _, err := range []error{errMove, errCursor, errLease} {
		if err == nil || !strings.Contains(err.Error(), "taken over by its rival") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDeleteFreesEveryKey(t *testing.T) {
	t.Parallel()
	server, ctx := testserver.Redis(t), t.Context()
	q := newRun(t, openAt(t, server.URL()+"?partitions=3"), pagesOn(1200, 2400, ""), frontier.Policy{PerHost: 1, MaxDepth: 5, Delay: 200 * time.Millisecond})
	leases, err := q.Lease(ctx, 3)
	ok(t, err)
	item := frontier.Item{Type: "thing", Data: []byte("1")}
	q.Save("cookies", []byte("secret"))
	ok(t, errors.Join(q.node.run.Carry(ctx, []frontier.Item{item}), q.node.run.SaveCursor(ctx, frontier.Cursor{Sink: "out"}, []frontier.Note{{ID: "1"}}), q.Commit(ctx, []frontier.Result{
		{Key: leases[0].Key, Token: leases[0].Token, State: frontier.PageDone, Items: []frontier.Item{item, {Type: "thing", Data: []byte("2")}}},
		{Key: leases[1].Key, Token: leases[1].Token, State: frontier.PageQueued, Host: "elsewhere", After: time.Hour},
	})))
	db := q.node.run.CursorLeaser("db", 0)
	_, _, err = db.LeaseBatch(ctx, 10)
	db.Return(ctx)
	ok(t, err)
	ok(t, q.node.run.Delete(ctx)) // with a node still at work
	ok(t, q.Close())
	testsite.Eventually(t, "the hosts' delays to end", func() bool { return server.Do(t, "KEYS *") == "trawl:{jobs}:layout" })
}

func TestOutOfScopeLinksAreCountedBeyondTheCap(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	q := newRun(t, openAt(t, server.URL()), nil, anyDepth)
	const outOfScopeAt = 11 * 8
	state := []byte(server.Do(t, "HGET "+q.node.run.partKey(0, "state")+" n"))
	copy(state[outOfScopeAt:], pack(frontier.MaxOutOfScope-3))
	ok(t, q.node.run.store.client.HSet(t.Context(), q.node.run.partKey(0, "state"), "n", state).Err())
	ok(t, q.Add(t.Context(), pagesOn(1, 10, frontier.OutOfScope)))
	info, err := q.node.run.Info(t.Context())
	ok(t, err)
	if info.Pages[frontier.PageSkipped] != 3 || info.Unlisted != 7 {
		t.Errorf("%d recorded and %d counted", info.Pages[frontier.PageSkipped], info.Unlisted)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add("http://h.test/", "reason", []byte("request"), -5, uint16(3))
	f.Fuzz(func(t *testing.T, url, reason string, request []byte, priority int, cut uint16) {
		raw := string(newRecord(&frontier.Entry{Host: "h", URL: url, Request: request, Priority: priority}, 7, ref{2, "parent"}, reason))
		rec, err := readRecord(raw)
		if err != nil || rec.URL != url || rec.request != string(request) || rec.priority != priority || rec.Depth != 7 ||
			rec.parent != (ref{2, "parent"}) || !strings.HasPrefix(reason, rec.Reason) {
			t.Fatalf("read back as %+v, %v", rec, err)
		}
		if _, err := readRecord(raw[:int(cut)%len(raw)]); err == nil {
			t.Fatal("a cut record was read")
		}
	})
}
