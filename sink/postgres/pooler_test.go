package postgres_test

import (
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
	"github.com/trawl/trawl/sink/internal/sqlsink/sqltest"
)

// behindPgBouncer starts many runs at once, in two schemas, over three sessions.
func behindPgBouncer(t *testing.T, d sqltest.Database, server testserver.SQLServer) {
	const writers, starts = 4, 10
	pooler := testserver.PgBouncer(t, server)
	direct := []string{d.Fresh(t), d.Fresh(t)}
	pooled := []string{
		strings.Replace(direct[0], server.Addr, pooler.Addr, 1) + "&statement_timeout=60000",
		strings.NewReplacer(server.Addr, pooler.Addr, "search_path=", "options=-c%20search_path%3D").Replace(direct[1]),
	}
	run := func(dest string, item []trawl.Item) error {
		sink, err := open(t.Context(), dest)
		if err != nil {
			return err
		}
		defer sink.(io.Closer).Close()
		if _, err := sink.(trawl.Database).Has(t.Context(), "suite", ""); err != nil {
			return err
		}
		if err := sink.Write(t.Context(), item); err != nil {
			return err
		}
		_, _, err = sink.(trawl.Database).List(t.Context(), "suite", "page", "")
		return err
	}
	var running sync.WaitGroup
	for w := range writers {
		running.Go(func() {
			for i := range starts {
				if err := run(pooled[w%2], sinktest.Items(w*starts+i, 1)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	running.Wait()
	for _, dest := range direct {
		if rows := d.Query(t, dest, "page").Rows; len(rows) != writers*starts/2 {
			t.Errorf("%d rows arrived in %s", len(rows), dest)
		}
	}
	sink, _ := d.Begin(t, pooled[0], nil)
	outboxtest.Deliver(t, sink, sinktest.Items(0, 1), nil)
	if _, resumed := d.Begin(t, pooled[0], sink.(trawl.Resumer).Checkpoint()); !resumed {
		t.Error("the sink did not resume")
	}
}
