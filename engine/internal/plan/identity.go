package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/corpus"
	"github.com/trawl/trawl/internal/frontier"
)

// Identity is what decides a run's result, and so may not change while the run
// is unfinished. It is stored as the run's spec.
type Identity struct {
	Starts     string      `json:"starts"`               // a digest
	StartURLs  string      `json:"start_urls,omitempty"` // a digest of their URLs alone
	OneHost    bool        `json:"one_host,omitempty"`
	StartCount int64       `json:"start_count"`
	FirstStart string      `json:"first_start"`
	Sitemaps   bool        `json:"sitemaps,omitempty"`
	Scope      trawl.Scope `json:"scope"`
	Depth      int         `json:"depth"`
	Parsers    []string    `json:"parsers"`
	Revision   string      `json:"revision,omitempty"`
	Replay     string      `json:"replay,omitempty"`
	corpus.Settings
	// KeyArgs decide the keys of pages, so a run keeps those that it began with.
	KeyArgs map[string][]string `json:"key_args,omitempty"`
}

// IdentityOf returns the identity that a run began with.
func IdentityOf(info frontier.Info) (was Identity, err error) {
	if err := json.Unmarshal(info.Spec, &was); err != nil {
		return was, fmt.Errorf("reading run %d of %s: %w", info.Number, info.Job, err)
	}
	return was, nil
}

// CheckSame returns an error that names each difference, or nil.
func (id Identity) CheckSame(was Identity) error {
	var changes []string
	note := func(what, was, now string) {
		if was != now {
			changes = append(changes, fmt.Sprintf("%s was %s and is now %s", what, was, now))
		}
	}
	note("the start", was.describeStarts(), id.describeStarts())
	if len(changes) == 0 && was.Starts != id.Starts {
		changes = append(changes, "the start requests have changed")
	}
	note("reading sitemaps", onOff(was.Sitemaps), onOff(id.Sitemaps))
	note("the scope", was.Scope.Mode, id.Scope.Mode)
	note("include", describeList(was.Scope.Include), describeList(id.Scope.Include))
	note("exclude", describeList(was.Scope.Exclude), describeList(id.Scope.Exclude))
	note("the list of dropped parameters", describeList(was.Scope.DropParams), describeList(id.Scope.DropParams))
	note("the depth", was.describeDepth(), id.describeDepth())
	note("the list of parsers", describeList(was.Parsers), describeList(id.Parsers))
	note("the source of pages", cmp.Or(was.Replay, "the web"), cmp.Or(id.Replay, "the web"))
	note("dedupe", onOff(was.Dedupe), onOff(id.Dedupe))
	note("accumulate", onOff(was.Accumulate), onOff(id.Accumulate))
	if was.Revision != id.Revision {
		changes = append(changes, "the parsers have changed")
	}
	if len(changes) == 0 {
		return nil
	}
	return errors.New(strings.Join(changes, "; "))
}

func (id Identity) describeStarts() string {
	if id.StartCount == 1 {
		return id.FirstStart
	}
	return fmt.Sprintf("%s and %d more", id.FirstStart, id.StartCount-1)
}

func (id Identity) describeDepth() string {
	if id.Depth < 0 {
		return "unlimited"
	}
	return fmt.Sprint(id.Depth)
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func describeList(list []string) string {
	if len(list) == 0 {
		return "empty"
	}
	return fmt.Sprintf("%q", slices.Sorted(slices.Values(list)))
}
