package redis

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// twoMasters is a store with one partition on each master of a Cluster.
type twoMasters struct {
	*testing.T
	masters []*testserver.RedisServer
	address string
}

func newTwoMasters(t *testing.T, settings ...string) *twoMasters {
	masters := testserver.RedisCluster(t, 2, settings...)
	return &twoMasters{T: t, masters: masters, address: "redis://" + masters[0].Addr + "," + masters[1].Addr + "?partitions=2"}
}

// pageIn returns a page whose host is in one of two partitions.
func pageIn(partition int, name string) frontier.Entry {
	for n := 0; ; n++ {
		if host := fmt.Sprint("host", n); newLayout(2).partitionOf(host) == partition {
			return frontier.Entry{Key: frontier.NewKey(name), Host: host, URL: "http://" + host + "/" + name}
		}
	}
}

// start begins a job's run at some pages, as its owner does.
func (c *twoMasters) start(job string, pages ...frontier.Entry) *queue {
	c.Helper()
	r, err := openAt(c, c.address).Create(c.Context(), job, nil)
	ok(c, err)
	q := queueOf(c, r, anyDepth)
	ok(c, q.Add(c.Context(), pages))
	_, err = r.Move(c.Context(), frontier.Unfinished(), frontier.Running, "")
	ok(c, err)
	return q
}

// latest returns a job's run as a new process sees it.
func (c *twoMasters) latest(job string) *run {
	c.Helper()
	r, err := frontier.Latest(c.Context(), openAt(c, c.address), job)
	ok(c, err)
	return r.(*run)
}

// staysStopped checks what a new owner finds of a run that has lost writes.
func (c *twoMasters) staysStopped(job string) {
	c.Helper()
	r := c.latest(job)
	release, err := r.store.Claim(c.Context(), job)
	ok(c, err)
	defer release()
	info, err := r.Info(c.Context())
	ok(c, err)
	if info.State != frontier.Stopped || info.Reason != frontier.LostWritesReason {
		c.Errorf("%s is %s: %q", job, info.State, info.Reason)
	}
	_, errMove := r.Move(c.Context(), []frontier.State{frontier.Stopped}, frontier.Finished, "")
	_, errReopen := r.Reopen(c.Context())
	for _, err := range []error{errMove, errReopen, r.CheckComplete(c.Context())} {
		if !errors.Is(err, frontier.ErrLostWrites) {
			c.Errorf("%s: got %v", job, err)
		}
	}
	_, _, err = r.Items(c.Context(), "", 10)
	ok(c, err)
	ok(c, r.Delete(c.Context()))
}

// crawlRest gives every page an outcome, and returns what ended that.
func crawlRest(t *testing.T, q *queue) error {
	for {
		leases, err := q.Lease(t.Context(), 1)
		if err != nil {
			return err
		}
		err = q.Commit(t.Context(), []frontier.Result{{Key: leases[0].Key, Token: leases[0].Token, State: frontier.PageDone}})
		if err != nil {
			return err
		}
	}
}

// Each master goes back in its turn, and one of them has the runs' own keys.
func TestAMasterThatGoesBackIsDetected(t *testing.T) {
	t.Parallel()
	for lost := range 2 {
		t.Run(fmt.Sprint("master ", lost), func(t *testing.T) {
			t.Parallel()
			c := newTwoMasters(t, "appendonly no")
			root, child := pageIn(1-lost, "root"), pageIn(lost, "child")
			queues := map[string]*queue{}
			for _, job := range []string{"running", "killed", "grown", "failed", "untouched"} {
				queues[job] = c.start(job, root)
			}
			c.masters[lost].Do(t, "SAVE")
			for _, job := range []string{"running", "killed", "grown", "failed"} {
				complete(t, queues[job], leaseSome(t, queues[job], 1)[0], child)
			}
			complete(t, queues["untouched"], leaseSome(t, queues["untouched"], 1)[0])
			complete(t, queues["failed"], leaseSome(t, queues["failed"], 1)[0])
			_, err := queues["failed"].node.run.Move(t.Context(), frontier.Unfinished(), frontier.Failed, "the gate")
			ok(t, err)
			for _, job := range []string{"killed", "grown", "failed"} {
				ok(t, queues[job].Close())
			}
			c.masters[lost].RestartInCluster(t)

			if err := crawlRest(t, queues["running"]); !errors.Is(err, frontier.ErrLostWrites) {
				t.Errorf("a running node ended with %v", err)
			}
			// Another node writes more to the partition than it has lost.
			other := queueOf(t, c.latest("grown"), frontier.Policy{MaxDepth: -1, Joined: true})
			other.committer.seenSince = other.node.run.store.connections.Load()
			for n := range 10 {
				err := other.Add(t.Context(), []frontier.Entry{pageIn(lost, fmt.Sprint(n))})
				if !errors.Is(err, frontier.ErrLostWrites) {
					ok(t, err)
				}
			}
			for _, job := range []string{"running", "killed", "grown", "failed"} {
				c.staysStopped(job)
			}
			if err := crawlRest(t, queues["untouched"]); !errors.Is(err, frontier.ErrDrained) {
				t.Errorf("a run that lost nothing ended with %v", err)
			}
			ok(t, queues["untouched"].node.run.CheckComplete(t.Context()))
		})
	}
}

func TestLostStartPagesAndLostPartitionsAreDetected(t *testing.T) {
	t.Parallel()
	c := newTwoMasters(t, "appendonly no")
	r, err := openAt(t, c.address).Create(t.Context(), "starts", nil)
	ok(t, err)
	lost := 0 // the master without the runs' own keys
	if c.masters[0].Do(t, "KEYS *:run") != "" {
		lost = 1
	}
	c.masters[lost].Do(t, "SAVE")
	q := queueOf(t, r, anyDepth)
	ok(t, q.Add(t.Context(), []frontier.Entry{pageIn(lost, "start")}))
	_, err = r.Move(t.Context(), frontier.Unfinished(), frontier.Running, "")
	ok(t, err)
	ok(t, q.Close())
	later := c.start("later", pageIn(1-lost, "start"))
	published := c.start("published", pageIn(lost, "start"))
	complete(t, published, leaseSome(t, published, 1)[0])
	_, err = published.node.run.Move(t.Context(), frontier.Unfinished(), frontier.Finished, "")
	ok(t, err)
	c.masters[lost].RestartInCluster(t)

	if err := crawlRest(t, later); !errors.Is(err, frontier.ErrLostWrites) {
		t.Errorf("a run that is newer than the snapshot ended with %v", err)
	}
	c.staysStopped("starts")
	c.staysStopped("later")
	if err := published.node.run.CheckWrites(t.Context()); !errors.Is(err, frontier.ErrLostWrites) {
		t.Errorf("the published run: got %v", err)
	}
	info, err := published.node.run.Info(t.Context())
	ok(t, err)
	if info.State != frontier.Finished {
		t.Errorf("the published run is %s", info.State)
	}
}

func TestAServerThatGoesBackAsAWholeLosesNoPage(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t, "appendonly no")
	c := &twoMasters{T: t, address: server.URL() + "?partitions=2"}
	q := c.start("job", pageIn(0, "root"))
	server.Do(t, "SAVE")
	for range 2 {
		complete(t, q, leaseSome(t, q, 1)[0], pageIn(1, "child"))
		complete(t, q, leaseSome(t, q, 1)[0])
		ok(t, q.node.run.CheckComplete(t.Context()))
		server.Kill()
		server.Start(t)
		if err := q.node.run.CheckComplete(t.Context()); !errors.Is(err, frontier.ErrUnfinished) {
			t.Fatalf("got %v", err)
		}
		q.node.wakeAll()
	}
}

// A node that has made no new connection learns of the loss from the partition.
func TestAPartitionRefusesAWriterWhoseCommitsItLacks(t *testing.T) {
	t.Parallel()
	server := testserver.Redis(t)
	c := &twoMasters{T: t, address: server.URL() + "?partitions=2"}
	q := c.start("job", pageIn(0, "root"))
	complete(t, q, leaseSome(t, q, 1)[0], pageIn(1, "child"))
	server.Do(t, "DEL "+q.node.run.partKey(1, "writes"))
	q.committer.seenSince = q.node.run.store.connections.Load()
	if err := q.Add(t.Context(), []frontier.Entry{pageIn(1, "more")}); !errors.Is(err, frontier.ErrLostWrites) {
		t.Errorf("got %v", err)
	}
}

func TestRestartsReshardingAndCleanFailoversAreNoLoss(t *testing.T) {
	t.Parallel()
	c := newTwoMasters(t)
	replica := c.masters[1].AddReplica(t, c.masters[0])
	q := c.start("job", pageIn(0, "0"))
	events := []func(){
		func() { c.masters[0].RestartInCluster(t) },
		func() {
			replica.Await(t, "INFO replication", "master_link_status:up")
			replica.Do(t, "CLUSTER FAILOVER")
			c.masters[1].Await(t, "INFO replication", "role:slave")
		},
		func() {
			slot, from, to := hashSlot(q.node.run.tags[0]), c.masters[0], replica
			fromID, toID := from.Do(t, "CLUSTER MYID"), to.Do(t, "CLUSTER MYID")
			to.Do(t, fmt.Sprint("CLUSTER SETSLOT ", slot, " IMPORTING ", fromID))
			from.Do(t, fmt.Sprint("CLUSTER SETSLOT ", slot, " MIGRATING ", toID))
			for key := range strings.FieldsSeq(from.Do(t, fmt.Sprint("CLUSTER GETKEYSINSLOT ", slot, " 100"))) {
				from.Do(t, fmt.Sprintf("MIGRATE 127.0.0.1 %s %s 0 60000", testserver.Port(to.Addr), key))
				ok(t, q.node.run.CheckWrites(t.Context()))
			}
			to.Do(t, fmt.Sprint("CLUSTER SETSLOT ", slot, " NODE ", toID))
			from.Do(t, fmt.Sprint("CLUSTER SETSLOT ", slot, " NODE ", toID))
		},
	}
	for i, event := range events {
		complete(t, q, leaseSome(t, q, 1)[0], pageIn((i+1)%2, fmt.Sprint(i+1)))
		event()
		ok(t, q.node.run.CheckWrites(t.Context()))
	}
	if err := crawlRest(t, q); !errors.Is(err, frontier.ErrDrained) {
		t.Fatal(err)
	}
	ok(t, q.node.run.CheckComplete(t.Context()))
}
