package elastic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/trawl/trawl/sink/internal/httppost"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// mapping keeps the first item from deciding too much. By default a title that
// looks like a date would make its field refuse all other titles, and after a
// price of 10 a price of 10.5 would be searched and summed as 10.
const mapping = `{"mappings": {
	"date_detection": false,
	"properties": {
		"type": {"type": "keyword"}, "id": {"type": "keyword"}, "job": {"type": "keyword"},
		"url": {"type": "keyword", "ignore_above": 8191}, "fetched_at": {"type": "date"}
	},
	"dynamic_templates": [
		{"integers": {"match_mapping_type": "long", "mapping": {
			"type": "double", "ignore_malformed": true, "fields": {"long": {"type": "long", "ignore_malformed": true}}}}},
		{"fractions": {"match_mapping_type": "double", "mapping": {"type": "double", "ignore_malformed": true}}}
	]
}}`

// never is a condition that does not hold. An action with it passes every check
// that a real one does, and leaves nothing behind.
const never = `{"_id":"trawl-probe","if_seq_no":0,"if_primary_term":2000000000}`

// generation is how the name of an index ends that a rollover has made.
var generation = regexp.MustCompile(`-\d{6}$`)

var errSeveralIndexes = errors.New("the alias stands for several indexes, as after a rollover, so an item could be there twice; " +
	"name one index, or reindex them into one")

func (s *Sink) prepare(ctx context.Context) error {
	_, err := s.client.Do(ctx, http.MethodHead, s.root+s.index, nil)
	if httppost.Status(err) == http.StatusNotFound {
		err = s.create(ctx)
	}
	// A user may be good for writing alone. The server then makes the index.
	if err != nil && httppost.Status(err) != http.StatusForbidden {
		return err
	}
	inspected, err := s.inspect(ctx)
	if err != nil {
		return err
	}
	actions := []string{`{"index":` + never + "}\n{}\n"}
	if s.outbox.Changes == outbox.UpsertAndDelete {
		actions = append(actions, `{"delete":`+never+"}\n")
	}
	results, err := s.bulk(ctx, []byte(strings.Join(actions, "")), len(actions))
	for _, r := range results {
		if r.Status != http.StatusConflict && r.Status/100 != 2 && !r.blamesItem() {
			return r.trouble()
		}
		// A user who may only write sees no more of an alias than its current index.
		if !inspected && url.PathEscape(r.Index) != s.index && generation.MatchString(r.Index) && !strings.HasSuffix(r.Index, "-000001") {
			return errSeveralIndexes
		}
	}
	return err
}

// inspect learns the index's pipelines, and refuses an alias of several indexes. It
// reports false if the user may not see the settings.
func (s *Sink) inspect(ctx context.Context) (bool, error) {
	reply, err := s.client.Do(ctx, http.MethodGet, s.root+s.index+"/_settings/index.uuid,index.*_pipeline?flat_settings=true", nil)
	status := httppost.Status(err)
	if err != nil && status != http.StatusForbidden && status != http.StatusNotFound {
		return false, err
	}
	var indexes map[string]struct{ Settings map[string]string }
	if err == nil && json.Unmarshal(reply, &indexes) != nil {
		return false, notElastic(reply)
	}
	if len(indexes) > 1 {
		return false, errSeveralIndexes
	}
	var settings map[string]string
	for _, index := range indexes {
		settings = index.Settings
	}
	for _, name := range []string{cmp.Or(s.pipeline, settings["index.default_pipeline"]), settings["index.final_pipeline"]} {
		if name != "" && name != "_none" {
			s.pipelines = append(s.pipelines, name)
		}
	}
	return err == nil, nil
}

func (s *Sink) create(ctx context.Context) error {
	body := []byte(mapping)
	if s.hasTemplate(ctx) {
		body = nil
	}
	_, err := s.client.Do(ctx, http.MethodPut, s.root+s.index, body)
	if e, ok := errors.AsType[*httppost.StatusError](err); err == nil || ok && bytes.Contains(e.Body, []byte("resource_already_exists_exception")) {
		return nil
	}
	return fmt.Errorf("making the index: %w", err)
}

// hasTemplate reports whether the user has an index template with a mapping for
// the index, which ours would override. Not every user may ask.
func (s *Sink) hasTemplate(ctx context.Context) bool {
	reply, err := s.client.Do(ctx, http.MethodPost, s.root+"_index_template/_simulate_index/"+s.index, nil)
	var simulated struct {
		Template struct{ Mappings map[string]json.RawMessage }
	}
	return err == nil && json.Unmarshal(reply, &simulated) == nil && len(simulated.Template.Mappings) > 0
}
