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

// scan returns those of the next scanStep pages of a partition that are in a state,
// if one is given, and have a text in their record.
func (r *run) scan(ctx context.Context, p int, from int64, state frontier.PageState, holding string) (found []scanned, more bool, err error) {
	reply, err := withRetryValue(ctx, r.store, func(ctx context.Context) (any, error) {
		return r.store.eval(ctx, "scan", r.ownKeys(p, "order", "pages"), from, scanStep, string(state[:min(1, len(state))]), holding)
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

// browser reads pages as users see them, for one call.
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

func (b *pageReader) state(ctx context.Context, at ref, rec record) (frontier.PageState, error) {
	if rec.State != frontier.PageQueued || !b.live {
		return rec.State, nil
	}
	if b.leased[at.partition] == nil {
		leases, err := withRetryValue(ctx, b.store, func(ctx context.Context) ([]string, error) {
			return b.store.client.ZRange(ctx, b.partKey(at.partition, "leases"), 0, -1).Result()
		})
		if err != nil {
			return "", err
		}
		b.leased[at.partition] = map[string]bool{}
		for _, lease := range leases {
			b.leased[at.partition][keyOfLease(lease)] = true
		}
	}
	if b.leased[at.partition][at.key] {
		return frontier.PageActive, nil
	}
	return rec.State, nil
}

// parent returns the record of a page's first parent. It has no URL if there is none.
func (b *pageReader) parent(ctx context.Context, of record) (rec record, err error) {
	rec, ok := b.read[of.parent]
	if ok || of.parent.key == "" {
		return rec, nil
	}
	if of.parent.partition >= len(b.tags) {
		return rec, errDamaged
	}
	raw, err := b.store.field(ctx, b.partKey(of.parent.partition, "pages"), of.parent.key)
	if raw != nil {
		rec, err = readRecord(string(raw))
		b.read[of.parent] = rec
	}
	return rec, err
}

func (b *pageReader) page(ctx context.Context, at ref, rec record) (page frontier.Page, err error) {
	page = rec.Page
	if page.State, err = b.state(ctx, at, rec); err != nil {
		return page, err
	}
	parent, err := b.parent(ctx, rec)
	page.Parent = parent.URL
	return page, err
}

func (r *run) Pages(ctx context.Context, state frontier.PageState, after string, limit int) (pages []frontier.Page, next string, err error) {
	var p int
	var from int64
	if after != "" {
		if _, err := fmt.Sscanf(after, "%d.%d\n", &p, &from); err != nil || p < 0 || p >= len(r.tags) || from < 0 || from > 1<<40 {
			return nil, "", fmt.Errorf("%w: %q", frontier.ErrPosition, after)
		}
	}
	b, err := r.newPageReader(ctx)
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
			is, err := b.state(ctx, at, f.record)
			if err == nil && (f.aux && is != frontier.PageFailed || state != "" && is != state) {
				continue
			}
			if err != nil || len(pages) == limit {
				return pages, fmt.Sprintf("%d.%d", p, f.index), err
			}
			page, err := b.page(ctx, at, f.record)
			if pages = append(pages, page); err != nil {
				return nil, "", err
			}
		}
		if from += scanStep; !more {
			p, from = p+1, 0
		}
	}
	return pages, "", nil
}

// PathsTo scans the run's pages: an index on URLs would cost every page of every
// crawl more memory than this rare question is worth.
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
	b, err := r.newPageReader(ctx)
	for p := range ends {
		for _, end := range ends[p] {
			if err != nil || len(paths) == maxPaths {
				return paths, err
			}
			var path []frontier.Page
			path, err = b.path(ctx, ref{p, end.key}, end.record)
			paths = append(paths, path)
		}
	}
	return paths, err
}

func (b *pageReader) path(ctx context.Context, at ref, rec record) (path []frontier.Page, err error) {
	// A page that a failover lost may be added again by its own child.
	for passed := map[ref]bool{}; rec.State != "" && !passed[at]; {
		page, err := b.page(ctx, at, rec)
		if err != nil {
			return nil, err
		}
		path, passed[at] = append(path, page), true
		at, rec = rec.parent, b.read[rec.parent]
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
