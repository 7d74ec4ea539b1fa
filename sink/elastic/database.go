package elastic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/sink/internal/httppost"
	"github.com/trawl/trawl/sink/internal/outbox"
)

const (
	// listSize is the most documents that one call of List reads.
	listSize = 1000
	// keepAlive is how long the server keeps a scroll between two requests.
	keepAlive = "5m"
)

// Has implements [trawl.Database]. An index that the user may not read is taken to
// have items, so that a bad run cannot overwrite them.
func (s *Sink) Has(ctx context.Context, job, itemType string) (bool, error) {
	search := &scroll{sink: s, job: job, itemType: itemType}
	defer search.close(ctx)
	for !search.done {
		hits, err := search.next(ctx)
		if len(hits) > 0 || httppost.Status(err) == http.StatusForbidden {
			return true, nil
		}
		if err != nil {
			return false, s.outbox.Failure(ctx, err)
		}
	}
	return false, nil
}

// List implements [trawl.Database]. After a failure it starts again from the first
// item, since a scroll cannot repeat a batch.
func (s *Sink) List(ctx context.Context, job, itemType, after string) (items []trawl.Item, next string, err error) {
	search := s.listing
	s.listing = nil
	if search == nil || search.job != job || search.itemType != itemType || search.position() != after {
		search.close(ctx)
		search = &scroll{sink: s, job: job, itemType: itemType}
	}
	hits, err := search.next(ctx)
	if err != nil || search.done {
		search.close(ctx)
	} else {
		s.listing, next = search, search.position()
	}
	if httppost.Status(err) == http.StatusForbidden {
		return nil, "", fmt.Errorf("%w: this user may not read the index", errors.ErrUnsupported)
	}
	for _, hit := range hits {
		// A pipeline may give a document an _id that no run knows.
		if hit.Source.ID == hit.ID {
			items = append(items, trawl.Item{Type: itemType, ID: hit.ID, URL: hit.Source.URL})
		}
	}
	return items, next, s.outbox.Failure(ctx, err)
}

// Delete implements [trawl.Database].
func (s *Sink) Delete(ctx context.Context, items []trawl.Item) error {
	return s.outbox.Delete(ctx, items, s.send)
}

// DeletesRemoved implements [trawl.Database].
func (s *Sink) DeletesRemoved() bool { return s.outbox.Changes == outbox.UpsertAndDelete }

// scroll reads a job's documents from a snapshot of the index. Unlike search_after,
// it needs no sortable field, so it works with any mapping.
type scroll struct {
	sink          *Sink
	job, itemType string

	id      string
	batches int
	done    bool
}

type hit struct {
	ID     string                              `json:"_id"`
	Source struct{ ID, Type, URL, Job string } `json:"_source"`
}

type object = map[string]any

func (c *scroll) position() string { return strconv.Itoa(c.batches) }

// next returns the next batch, which may be empty before the end.
func (c *scroll) next(ctx context.Context) ([]hit, error) {
	reply, err := c.request(ctx)
	if httppost.Status(err) == http.StatusNotFound {
		if c.batches > 0 {
			return nil, outbox.Away(err) // the scroll has expired
		}
		c.done = true // there is no index
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var answer struct {
		ScrollID string               `json:"_scroll_id"`
		Shards   struct{ Failed int } `json:"_shards"`
		Hits     struct{ Hits []json.RawMessage }
	}
	if err := json.Unmarshal(reply, &answer); err != nil {
		return nil, notElastic(reply)
	}
	c.id = answer.ScrollID
	if answer.Shards.Failed > 0 {
		return nil, outbox.Away(errors.New("some shards of the index did not answer"))
	}
	c.batches++
	c.done = len(answer.Hits.Hits) < listSize
	var hits []hit
	for _, raw := range answer.Hits.Hits {
		var h hit
		if json.Unmarshal(raw, &h) != nil {
			continue // it is not an item
		}
		if h.Source.Job == c.job && (c.itemType == "" || h.Source.Type == c.itemType) {
			hits = append(hits, h)
		}
	}
	return hits, nil
}

func (c *scroll) request(ctx context.Context) ([]byte, error) {
	s := c.sink
	if c.batches > 0 {
		return s.call(ctx, http.MethodPost, "_search/scroll", object{"scroll": keepAlive, "scroll_id": c.id})
	}
	// A search sees only what was written before the last refresh. Not every user
	// may ask for one; the server's own comes each second.
	_, err := s.client.Do(ctx, http.MethodPost, s.root+s.index+"/_refresh", nil)
	if err != nil && httppost.Status(err) != http.StatusForbidden {
		return nil, err
	}
	filters := []object{mayEqual("job", c.job)}
	if c.itemType != "" {
		filters = append(filters, mayEqual("type", c.itemType))
	}
	return s.call(ctx, http.MethodPost, s.index+"/_search?allow_partial_search_results=false&scroll="+keepAlive, object{
		"size": listSize, "sort": "_doc", "_source": []string{"id", "type", "url", "job"},
		"query": object{"bool": object{"filter": filters}},
	})
}

// mayEqual matches at least the documents with that value, whether the field is
// mapped as a keyword, as text or not at all.
func mayEqual(field, value string) object {
	phrase := object{"match_phrase": object{field: object{"query": value, "zero_terms_query": "all"}}}
	unmapped := object{"bool": object{"must_not": object{"exists": object{"field": field}}}}
	return object{"bool": object{"should": []object{phrase, unmapped}}}
}

// close frees the snapshot. If that fails, it expires by itself.
func (c *scroll) close(ctx context.Context) {
	if c != nil && c.id != "" {
		_, _ = c.sink.call(ctx, http.MethodDelete, "_search/scroll", object{"scroll_id": c.id})
	}
}
