package private

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

type values map[string][]byte

func (v values) Get(_ context.Context, key string) ([]byte, error) { return v[key], nil }

func (v values) Put(_ context.Context, key string, value []byte) error {
	v[key] = value
	return nil
}

func open(t *testing.T, run values, isNew bool) Rule {
	rule, err := Open(t.Context(), run, isNew, func(u weburl.URL) bool { return u.Host() == "named.test" })
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

func TestMarksOutlastAResume(t *testing.T) {
	const plain = `{"parser":"page"}`
	for _, isNew := range []bool{true, false} { // false is a run of trawl 0.1.0
		for _, fromPrivate := range []bool{true, false} {
			entries := []frontier.Entry{
				{URL: "http://named.test/", Request: []byte(plain)},
				{URL: "http://named.test:81/", Request: []byte(plain)},
				{URL: "http://other.test/", Request: []byte(`{}`)},
			}
			run := values{}
			open(t, run, isNew).Mark(entries, fromPrivate)
			resumed := open(t, run, false)
			if string(entries[0].Request) != plain || isNew && !fromPrivate && string(entries[1].Request) != plain {
				t.Errorf("a request has grown: %s, %s", entries[0].Request, entries[1].Request)
			}
			for _, e := range entries[1:] {
				if !json.Valid(e.Request) || resumed.Trusts(e.Request) != fromPrivate {
					t.Errorf("new %v, from private %v: %s", isNew, fromPrivate, e.Request)
				}
			}
			if resumed.Trusts([]byte(plain)) == isNew {
				t.Errorf("new %v: wrong about a request without a mark", isNew)
			}
		}
	}
}
