package elastic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"

	"github.com/trawl/trawl/sink/internal/httppost"
	"github.com/trawl/trawl/sink/internal/outbox"
)

// ownFields are the fields of a document that trawl writes. The others are the user's.
const ownFields = "type,id,url,job,fetched_at,data"

// stored is what an index has under an ID. An update would keep the user's fields
// too, but it would also keep what has left data, and skip the ingest pipeline.
type stored struct {
	Found       bool
	SeqNo       int64                      `json:"_seq_no"`
	PrimaryTerm int64                      `json:"_primary_term"`
	UsersFields map[string]json.RawMessage `json:"_source"`
	Error       cause
}

// action returns the lines of a bulk request that replace the document, unless it
// has changed since it was read.
func (d stored) action(m *outbox.Message) []byte {
	id, _ := json.Marshal(m.ID) // a string always encodes
	switch {
	case m.Delete:
		return fmt.Appendf(nil, "{\"delete\":{\"_id\":%s}}\n", id)
	case !d.Found:
		return fmt.Appendf(nil, "{\"index\":{\"_id\":%s}}\n%s\n", id, m.Body)
	}
	body := m.Body
	if len(d.UsersFields) > 0 {
		fields, _ := json.Marshal(d.UsersFields) // they were read as JSON
		body = slices.Concat(body[:len(body)-1], []byte(","), fields[1:])
	}
	return fmt.Appendf(nil, "{\"index\":{\"_id\":%s,\"if_seq_no\":%d,\"if_primary_term\":%d}}\n%s\n", id, d.SeqNo, d.PrimaryTerm, body)
}

// lookUp returns what the index has for each message, as far as the user may read it.
func (s *Sink) lookUp(ctx context.Context, messages []*outbox.Message) ([]stored, error) {
	unknown := make([]stored, len(messages))
	if s.writeOnly || !slices.ContainsFunc(messages, func(m *outbox.Message) bool { return !m.Delete }) {
		return unknown, nil
	}
	ids := make([]string, len(messages))
	for i, m := range messages {
		ids[i] = m.ID
	}
	reply, err := s.call(ctx, http.MethodPost, s.index+"/_mget?_source_excludes="+ownFields, object{"ids": ids})
	switch {
	case httppost.Status(err) == http.StatusForbidden:
		s.becomeWriteOnly()
		return unknown, nil
	case err != nil:
		return nil, err
	case len(reply) >= httppost.MaxReply:
		return nil, outbox.Refused{Err: errors.New("the fields that were added to its document are too large to read")}
	}
	var answer struct{ Docs []stored }
	if err := json.Unmarshal(reply, &answer); err != nil || len(answer.Docs) != len(messages) {
		return nil, notElastic(reply)
	}
	for _, doc := range answer.Docs {
		switch doc.Error.Type {
		case "", "index_not_found_exception":
		case "security_exception":
			s.becomeWriteOnly()
		case "index_closed_exception", "cluster_block_exception", "illegal_argument_exception", "routing_missing_exception":
			return nil, doc.Error
		default:
			return nil, outbox.Away(doc.Error)
		}
	}
	return answer.Docs, s.dropPipelineFields(ctx, messages, answer.Docs)
}

// dropPipelineFields takes out of the user's fields those that the ingest pipeline
// makes, since it is about to make them again.
func (s *Sink) dropPipelineFields(ctx context.Context, messages []*outbox.Message, docs []stored) error {
	var inputs []object
	var targets []stored
	for i, m := range messages {
		if !m.Delete && len(docs[i].UsersFields) > 0 {
			inputs = append(inputs, object{"_id": m.ID, "_source": json.RawMessage(m.Body)})
			targets = append(targets, docs[i])
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	for _, pipeline := range s.pipelines {
		reply, err := s.call(ctx, http.MethodPost, "_ingest/pipeline/"+url.PathEscape(pipeline)+"/_simulate", object{"docs": inputs})
		switch status := httppost.Status(err); {
		case status == http.StatusForbidden:
			return nil // all fields are kept, and the pipeline overwrites its own
		case status == http.StatusRequestEntityTooLarge:
			return outbox.Refused{Err: err}
		case err != nil:
			return err
		case len(reply) >= httppost.MaxReply:
			return outbox.Refused{Err: errors.New("what the pipeline makes of it is too large to read")}
		}
		var answer struct {
			Docs []struct {
				Doc struct {
					Source map[string]json.RawMessage `json:"_source"`
				}
			}
		}
		if err := json.Unmarshal(reply, &answer); err != nil || len(answer.Docs) != len(inputs) {
			return notElastic(reply)
		}
		for i, output := range answer.Docs {
			for name := range output.Doc.Source {
				delete(targets[i].UsersFields, name)
			}
			if output.Doc.Source != nil {
				inputs[i]["_source"] = output.Doc.Source
			}
		}
	}
	return nil
}

// becomeWriteOnly notes that the user may not read, so that documents are replaced whole.
func (s *Sink) becomeWriteOnly() {
	if !s.writeOnly {
		slog.Warn("the user may not read the index, so fields that you have added to its documents are replaced; grant the read privilege",
			slog.String("output", s.String()))
	}
	s.writeOnly = true
}
