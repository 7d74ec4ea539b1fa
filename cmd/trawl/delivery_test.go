//go:build unix

package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestWorkersFillADatabaseWhileTheOwnerIsDead(t *testing.T) {
	t.Parallel()
	const pages = 200
	server, site := testserver.Redis(t), newGatedTree(t, pages)
	c, db := newCluster(t, server.URL()+"?partitions=4"), "postgres://"+testserver.AccountInURL+testserver.PostgreSQL(t).Addr+"/postgres"
	query(t, "pgx", db, `CREATE TABLE page (id text PRIMARY KEY, url text, job text, fetched_at timestamptz,
		title text CONSTRAINT unlucky CHECK (title <> '113'))`)
	rows := func() []string { return query(t, "pgx", db, "SELECT title FROM page") }
	crawl := site.crawl("-o", db, "-o", "out.jsonl", "--lease", "4s", "--concurrency", "2")
	owner := c.start(crawl...)
	victim, survivor := c.worker("-o", db, "--concurrency", "2"), c.worker("-o", db, "--concurrency", "2")
	victim.willSay("delivering the items of tree to postgres://ann:xxxxx@")
	survivor.willSay("delivering the items of tree")
	for i, node := range []*process{owner, victim} {
		site.pass(t, 50, 10)
		testsite.Eventually(t, "more rows", func() bool { return len(rows()) > 50*i+20 })
		node.kill()
	}
	site.open()
	survivor.willSay("left tree").signal(syscall.SIGTERM).exits(0)
	eachOnce(t, "the database", rows(), pages, "113")
	if c.exists("out.jsonl") {
		t.Error("a worker has published the owner's file")
	}

	c.run(3, crawl...).says("199 items to postgres://", "unlucky")
	wholeTree(t, site.Site, pages, c.read("out.jsonl"))
	if s := c.status("tree"); s.Rejected != 1 || strings.Contains(server.Stored(t), "s3cr3t") {
		t.Errorf("%d items were rejected, or the password is in the store", s.Rejected)
	}
	c.run(2, "worker", "-o", "other.jsonl").says("nodes cannot share the output", "other.jsonl")

	// What a trimmed run can still do, and what it says of the rest.
	query(t, "pgx", db, "ALTER TABLE page DROP CONSTRAINT unlucky")
	trimmed := site.crawl("-o", db, "--trim")
	c.run(0, trimmed...).says("200 items to postgres://")
	eachOnce(t, "the database", rows(), pages)
	c.run(0, "retry", "tree", "-o", db).says("200 items to postgres://")
	const gone = "run 2 of tree: 200 items were trimmed from the store"
	if out := c.run(1, "items", "tree").says(gone, "only in the outputs").stdout.String(); out != "" {
		t.Errorf("a short result: %s", out)
	}
	c.run(1, "items", "tree", "--changes").says("changes cannot be found", gone)
	c.run(2, "retry", "tree", "-o", "new.jsonl").says("new.jsonl cannot be given all", gone)
	query(t, "pgx", db, "DELETE FROM page")
	c.run(2, "retry", "tree", "-o", db).says(gone)
	if s := c.status("tree"); s.State != "finished" || s.Counts != (engine.Counts{Done: pages, Items: pages}) || c.exists("new.jsonl.partial") {
		t.Errorf("after the refusals: %+v", s)
	}
	c.run(2, site.crawl("--changes")...).says("changes cannot be found", gone)
	c.run(2, append(trimmed, "--changes")...).says("cannot be trimmed when changes are delivered")
	c.run(2, append(trimmed, "-o", "out.jsonl")...).says("cannot be trimmed with the output", "out.jsonl")
	c.run(2, append(trimmed, "--store", "local.db")...).says("trimmed only from", "redis://")
}
