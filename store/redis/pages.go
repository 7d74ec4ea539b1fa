package redis

import (
	"context"
	"fmt"
	"slices"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	scanStep = 1000 // pages that one script looks at
	maxPaths = 100
)

type scanned struct {
	record
	index int64
	key   string
}

// scan reads the next scanStep pages of a partition. It returns those that are in state,
// unless that is "", and whose record contains a substring.
func (r *run) scan(ctx context.Context, p int, from int64, state frontier.PageState, substring string) (found []scanned, more bool, err error) {
	reply, err := withRetryValue(ctx, r.store, func(ctx context.Context) (any, error) {
		return r.store.eval(ctx, "scan", r.ownKeys(p, "order", "pages"), from, scanStep, string(state[:min(1, len(state))]), substring)
	})
	if err != nil {
		return nil, false, err
	}
	parts := list(reply)
	for match := range slices.Chunk(parts[1:], 3) {
		rec, err := readRecord(text(match[2]))
		if err != nil {
			return nil, false, err
		}
		found = append(found, scanned{rec, number(match[0]), text(match[1])})
	}
	return found, number(parts[0]) == scanStep, nil
}

// pageReader reads pages as users see them, for one call.
type pageReader struct {
	*run
	live   bool
	leased map[int]map[string]bool // by partition
	read   map[ref]record
}

func (r *run) newPageReader(ctx context.Context) (*pageReader, error) {
	info, err := r.Info(ctx)
	return &pageReader{run: r, live: info.Live, leased: map[int]map[string]bool{}, read: map[ref]record{}}, err
}

func (pr *pageReader) state(ctx context.Context, at ref, rec record) (frontier.PageState, error) {
	if rec.State != frontier.PageQueued || !pr.live {
		return rec.State, nil
	}
	if pr.leased[at.partition] == nil {
		leases, err := withRetryValue(ctx, pr.store, func(ctx context.Context) ([]string, error) {
			return pr.store.client.ZRange(ctx, pr.partKey(at.partition, "leases"), 0, -1).Result()
		})
		if err != nil {
			return "", err
		}
		pr.leased[at.partition] = map[string]bool{}
		for _, lease := range leases {
			pr.leased[at.partition][keyOfLease(lease)] = true
		}
	}
	if pr.leased[at.partition][at.key] {
		return frontier.PageActive, nil
	}
	return rec.State, nil
}

// parent returns the record of a page's first parent. It has no URL if there is none.
func (pr *pageReader) parent(ctx context.Context, of record) (rec record, err error) {
	rec, ok := pr.read[of.parent]
	if ok || of.parent.key == "" {
		return rec, nil
	}
	if of.parent.partition >= len(pr.tags) {
		return rec, errDamaged
	}
	raw, err := pr.store.field(ctx, pr.partKey(of.parent.partition, "pages"), of.parent.key)
	if raw != nil {
		rec, err = readRecord(string(raw))
		pr.read[of.parent] = rec
	}
	return rec, err
}

func (pr *pageReader) page(ctx context.Context, at ref, rec record) (page frontier.Page, err error) {
	page = rec.Page
	page.State, err = pr.state(ctx, at, rec)
	if err != nil {
		return page, err
	}
	parent, err := pr.parent(ctx, rec)
	page.Parent = parent.URL
	return page, err
}

func (r *run) Pages(ctx context.Context, state frontier.PageState, after string, limit int) (pages []frontier.Page, next string, err error) {
	var p int
	var from int64
	if after != "" {
		_, err := fmt.Sscanf(after, "%d.%d\n", &p, &from)
		if err != nil || p < 0 || p >= len(r.tags) || from < 0 || from > 1<<40 {
			return nil, "", fmt.Errorf("%w: %q", frontier.ErrPosition, after)
		}
	}
	pr, err := r.newPageReader(ctx)
	if err != nil {
		return nil, "", err
	}
	stored := state
	if state == frontier.PageActive {
		stored = frontier.PageQueued
	}
	for p < len(r.tags) {
		found, more, err := r.scan(ctx, p, from, stored, "")
		if err != nil {
			return nil, "", err
		}
		for _, f := range found {
			at := ref{p, f.key}
			shown, err := pr.state(ctx, at, f.record)
			if err == nil && (f.aux && shown != frontier.PageFailed || state != "" && shown != state) {
				continue
			}
			if err != nil || len(pages) == limit {
				return pages, fmt.Sprintf("%d.%d", p, f.index), err
			}
			page, err := pr.page(ctx, at, f.record)
			if err != nil {
				return nil, "", err
			}
			pages = append(pages, page)
		}
		from += scanStep
		if !more {
			p, from = p+1, 0
		}
	}
	return pages, "", nil
}

// PathsTo scans the run's pages: an index on URLs would cost every page of every
// crawl more memory than this rare query is worth.
func (r *run) PathsTo(ctx context.Context, url string) (paths [][]frontier.Page, err error) {
	ends := make([][]scanned, len(r.tags))
	err = r.eachPartition(func(p int) error {
		for from := int64(0); len(ends[p]) < maxPaths; from += scanStep {
			found, more, err := r.scan(ctx, p, from, "", string(appendText(nil, url)))
			ends[p] = append(ends[p], slices.DeleteFunc(found, func(f scanned) bool { return f.URL != url && f.Final != url })...)
			if err != nil || !more {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	pr, err := r.newPageReader(ctx)
	for p := range ends {
		for _, end := range ends[p] {
			if err != nil || len(paths) == maxPaths {
				return paths, err
			}
			var path []frontier.Page
			path, err = pr.path(ctx, ref{p, end.key}, end.record)
			paths = append(paths, path)
		}
	}
	return paths, err
}

func (pr *pageReader) path(ctx context.Context, at ref, rec record) (path []frontier.Page, err error) {
	// A page that a failover lost may be added again by its own child.
	for visited := map[ref]bool{}; rec.State != "" && !visited[at]; {
		page, err := pr.page(ctx, at, rec)
		if err != nil {
			return nil, err
		}
		path = append(path, page)
		visited[at] = true
		at, rec = rec.parent, pr.read[rec.parent]
	}
	slices.Reverse(path)
	return path, nil
}

func (r *run) Memo(ctx context.Context, key frontier.Key, host string) ([]byte, error) {
	raw, err := r.store.field(ctx, r.partKey(r.partitionOf(host), "pages"), string(key[:]))
	if raw == nil {
		return nil, err
	}
	rec, err := readRecord(string(raw))
	return bytesOrNil(rec.memo), err
}
