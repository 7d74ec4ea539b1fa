package jobspec

import (
	"context"
	"errors"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/setting"
)

// Nightly holds the settings of a job that runs repeatedly.
type Nightly struct {
	Incremental *bool `json:"incremental,omitempty"` // if set, it overrides the spider's
	Dedupe      *bool `json:"dedupe,omitempty"`      // likewise
	Accumulate  *bool `json:"accumulate,omitempty"`  // likewise
	Changes     bool  `json:"changes,omitempty"`
	Hold        bool  `json:"hold,omitempty"`
	Stream      bool  `json:"stream,omitempty"` // hold was set to false
	// Archive and Replay are folders on the machine that started the run.
	Archive string `json:"archive,omitempty"`
	Replay  string `json:"replay,omitempty"`
}

func (n Nightly) applyNightly(s *trawl.Spider) {
	s.Incremental = setting.Or(n.Incremental, s.Incremental)
	s.Dedupe = setting.Or(n.Dedupe, s.Dedupe)
	s.Accumulate = setting.Or(n.Accumulate, s.Accumulate)
	if n.Replay == "" {
		return
	}
	// The archive has pages as parsers got them: logged in, rendered and downloaded.
	s.Wrap, s.Login = nil, nil
	s.Limits.Delay = new(time.Duration(0))
	s.Limits.Retries = new(0)
	s.Limits.PerHost = 64
	for name, parser := range s.Parsers {
		if _, bare := parser.(pageParser); !bare {
			s.Parsers[name] = unblocked{parser}
		}
	}
}

// requireText turns Markdown on for bare URLs that are deduped, since they have no other text.
func (spec *Spec) requireText() {
	if spec.Spider == "" && setting.Or(spec.Dedupe, false) {
		spec.Markdown = true
	}
}

// unblocked keeps an archived block page from slowing a replay down.
type unblocked struct{ trawl.Parser }

func (p unblocked) Parse(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	err := p.Parser.Parse(ctx, page, out)
	if e, ok := errors.AsType[*trawl.Error](err); ok && e.Blocked {
		return &trawl.Error{Reason: e.Reason, Err: e.Err}
	}
	return err
}
