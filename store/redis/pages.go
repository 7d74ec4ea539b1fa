package redis

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/frontier"
)

const (
	scanStep = 1000 // pages that one script looks at
	maxPaths = 100
)

// pageStore reads a run's pages. Only a queue changes them.
type pageStore struct {
	*runKeys
	info func(context.Context) (frontier.Info, error)
}

type scanned struct {
	record
	index int64
	key   string
}

// scan reads the next scanStep pages of a partition. It returns those that are in state,
// unless that is "", and whose record contains a substring.
func (s *pageStore) scan(ctx context.Context, p int, from int64, state frontier.PageState, substring string) (found []scanned, more bool, err error) {
	pages := s.pagePack(p)
	reply, err := withRetryValue(ctx, s.store, func(ctx context.Context) (any, error) {
		return s.store.eval(ctx, "scan", s.ownKeys(p, pages.list, pages.hash, pages.index()), from, scanStep, string(state[:min(1, len(state))]), substring)
	})
	if errors.Is(err, errPacked) {
		return scanPack(ctx, pages, from, state, substring)
	}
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

// scanPack is scan for pages that are packed.
func scanPack(ctx context.Context, pages rowPack, from int64, state frontier.PageState, substring string) (found []scanned, more bool, err error) {
	rows, err := withRetryValue(ctx, pages.run.store, func(ctx context.Context) ([]packedRow, error) {
		return pages.read(ctx, from, scanStep, math.MaxInt)
	})
	for i, row := range rows {
		rec, err := readRecord(row.value)
		if err != nil {
			return nil, false, err
		}
		if (state == "" || rec.State == state) && strings.Contains(row.value, substring) {
			found = append(found, scanned{rec, from + int64(i), row.key})
		}
	}
	return found, len(rows) == scanStep, err
}

// record returns the record of a page. It has no state if there is no such page.
func (s *pageStore) record(ctx context.Context, at ref) (record, error) {
	raw, err := withRetryValue(ctx, s.store, func(ctx context.Context) ([]string, error) {
		return s.pagePack(at.partition).get(ctx, []string{at.key})
	})
	if err != nil || raw[0] == "" {
		return record{}, err
	}
	return readRecord(raw[0])
}

// pageReader reads pages as users see them, for one call.
type pageReader struct {
	*pageStore
	live   bool
	leased map[int]map[string]bool // by partition
	read   map[ref]record
}

func (s *pageStore) newPageReader(ctx context.Context) (*pageReader, error) {
	info, err := s.info(ctx)
	return &pageReader{pageStore: s, live: info.Live, leased: map[int]map[string]bool{}, read: map[ref]record{}}, err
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
	rec, err = pr.record(ctx, of.parent)
	if err == nil {
		pr.read[of.parent] = rec
	}
	return rec, err
}

// readParents reads the parents of many pages in few calls, for parent to find.
func (pr *pageReader) readParents(ctx context.Context, pages []scanned) error {
	missing := map[int][]string{} // keys by partition
	for _, page := range pages {
		if _, ok := pr.read[page.parent]; !ok && page.parent.key != "" && page.parent.partition < len(pr.tags) {
			pr.read[page.parent] = record{}
			missing[page.parent.partition] = append(missing[page.parent.partition], page.parent.key)
		}
	}
	for p, keys := range missing {
		records, err := withRetryValue(ctx, pr.store, func(ctx context.Context) ([]string, error) { return pr.pagePack(p).get(ctx, keys) })
		if err != nil {
			return err
		}
		for i, raw := range records {
			if raw == "" { // a failover has lost it
				continue
			}
			pr.read[ref{p, keys[i]}], err = readRecord(raw)
			if err != nil {
				return err
			}
		}
	}
	return nil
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

func (s *pageStore) Pages(ctx context.Context, state frontier.PageState, after string, limit int) (pages []frontier.Page, next string, err error) {
	var p int
	var from int64
	if after != "" {
		_, err := fmt.Sscanf(after, "%d.%d\n", &p, &from)
		if err != nil || p < 0 || p >= len(s.tags) || from < 0 || from > 1<<40 {
			return nil, "", fmt.Errorf("%w: %q", frontier.ErrPosition, after)
		}
	}
	pr, err := s.newPageReader(ctx)
	if err != nil {
		return nil, "", err
	}
	stored := state
	if state == frontier.PageActive {
		stored = frontier.PageQueued
	}
	for p < len(s.tags) {
		found, more, err := s.scan(ctx, p, from, stored, "")
		if err != nil {
			return nil, "", err
		}
		if err := pr.readParents(ctx, found[:min(len(found), limit-len(pages))]); err != nil {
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
func (s *pageStore) PathsTo(ctx context.Context, url string) (paths [][]frontier.Page, err error) {
	ends := make([][]scanned, len(s.tags))
	err = s.eachPartition(func(p int) error {
		for from := int64(0); len(ends[p]) < maxPaths; from += scanStep {
			found, more, err := s.scan(ctx, p, from, "", string(appendText(nil, url)))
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
	pr, err := s.newPageReader(ctx)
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

func (s *pageStore) Memo(ctx context.Context, key frontier.Key, host string) ([]byte, error) {
	rec, err := s.record(ctx, ref{s.partitionOf(host), string(key[:])})
	return bytesOrNil(rec.memo), err
}
