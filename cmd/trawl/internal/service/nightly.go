package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/archive"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/spider"
)

// Nightly is how a run stands to the job's other runs.
type Nightly struct {
	Incremental *bool `json:"incremental,omitempty"` // if set, it beats the spider's
	Changes     bool  `json:"changes,omitempty"`
	Hold        bool  `json:"hold,omitempty"`
	Stream      bool  `json:"stream,omitempty"` // hold was set to false
	// Archive and Replay are folders on the machine that began the run.
	Archive string `json:"archive,omitempty"`
	Replay  string `json:"replay,omitempty"`
}

// NightlyOptions beat the recipe and the spider's file, where they are set.
type NightlyOptions struct {
	Incremental, Changes, Hold *bool
	Archive                    *string
	After                      *string // a shell command for when the run is published
	Replay                     string
}

// Trial reports whether the run only shows what would change. Such a run belongs in
// a temporary store, with the real one as Options.History.
func (o NightlyOptions) Trial() bool { return o.Replay != "" && setting.Or(o.Changes, false) }

// onlyIf returns a setting that is on, or not set.
func onlyIf(on bool) *bool {
	if !on {
		return nil
	}
	return &on
}

// refusesWorker returns why a process that did not begin a run may take no share of it.
func (n Nightly) refusesWorker(opts Options) error {
	switch {
	case n.Replay != "":
		return errors.New("it replays an archive")
	case n.Archive != "" && setting.Or(opts.Archive, "") == "":
		return errors.New("it is archived, and this worker has no --archive")
	}
	return nil
}

// settle adds what the spider's file and the process ask for to the recipe, with
// folders that mean the same wherever a later command is given.
func (r *Recipe) settle(opts *Options) (err error) {
	n := &r.Nightly
	// A folder or a command comes from this machine's own files, and never from a store.
	if file := r.Loaded; file != nil && !r.Submitted {
		n.Archive = cmp.Or(file.Archive, n.Archive)
		if !opts.Trial() {
			opts.After = cmp.Or(opts.After, &file.After)
		}
	}
	if n.Replay = cmp.Or(opts.Replay, n.Replay); n.Replay != "" {
		n.Archive = ""
	}
	n.Incremental = cmp.Or(opts.Incremental, n.Incremental)
	if n.Archive = setting.Or(opts.Archive, n.Archive); n.Archive != "" && n.Replay != "" {
		return Invalid("--replay fetches nothing, so there is nothing for --archive to keep")
	}
	if getenv := opts.Getenv; n.Replay != "" { // it sends nothing, so it can do without secrets
		opts.Getenv = func(name string) (value string, ok bool) {
			if getenv != nil {
				value, _ = getenv(name)
			}
			return cmp.Or(value, "${env:"+name+"}"), true
		}
	}
	for _, dir := range []*string{&n.Archive, &n.Replay} {
		if *dir != "" && err == nil {
			*dir, err = filepath.Abs(*dir)
		}
	}
	return err
}

// settleDelivery is the rest of settle, which needs the spider.
func (n *Nightly) settleDelivery(def *spider.Definition, opts Options) {
	n.Changes = setting.Or(opts.Changes, n.Changes || def.Changes)
	n.Hold = setting.Or(opts.Hold, n.Hold || def.Hold && !n.Stream)
	n.Stream = !n.Hold && (opts.Hold != nil || n.Stream || def.Stream)
	if n.Changes && len(def.Keyless) > 0 {
		opts.log().Warn(fmt.Sprintf("items of the type %s have no key, so they are known by their place on a page: "+
			"when one is added, all after it are called changed", strings.Join(def.Keyless, ", ")))
	}
}

func (n Nightly) applyNightly(s *trawl.Spider) {
	if s.Incremental = setting.Or(n.Incremental, s.Incremental); n.Replay == "" {
		return
	}
	// The archive has pages as parsers got them: logged in, rendered and downloaded.
	s.Wrap, s.Login = nil, nil
	s.Limits.Delay, s.Limits.Retries, s.Limits.PerHost = new(time.Duration(0)), new(0), 64
	for name, parser := range s.Parsers {
		if _, bare := parser.(pageParser); !bare {
			s.Parsers[name] = unblocked{parser}
		}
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

func openReplay(ctx context.Context, dir string, opened *closers) (trawl.Fetcher, error) {
	player, err := archive.Replay(ctx, dir)
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), InputError{err})
	}
	*opened = append(*opened, player)
	return player, nil
}

// openArchive makes the spider archive its pages in dir, unless that is "". The
// archive is outside the spider's own middleware, so it never sees a secret.
// verify reports whether the archive is still in its place.
func openArchive(ctx context.Context, dir string, s *trawl.Spider, opts Options, opened *closers) (verify func() error, err error) {
	if dir == "" {
		return nil, nil
	}
	w, err := archive.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	*opened = append(*opened, closerFunc(func() {
		if err := w.Close(); err != nil {
			opts.log().Warn("the archive's last file is left for the next run to complete: " + err.Error())
		}
	}))
	inner := s.Wrap
	s.Wrap = func(next trawl.Fetcher) trawl.Fetcher {
		if inner != nil {
			next = inner(next)
		}
		return w.Wrap(next)
	}
	return w.Verify, nil
}
