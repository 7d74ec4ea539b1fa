package jobspec

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/spider"
)

// Resolved is a job with every setting decided.
type Resolved struct {
	Spec    Spec
	Options Options
	Spider  *trawl.Spider
	// Definition is what the spider was compiled from.
	Definition *spider.Definition
	// Config is complete except for what must be opened: the store, the fetcher,
	// the sinks and the archive.
	Config engine.Config
}

// Resolve decides a job's settings. The options take precedence over the spec, and
// the spec over the spider file.
func Resolve(spec Spec, opts Options) (*Resolved, error) {
	opts, err := spec.Merge(opts)
	if err != nil {
		return nil, err
	}
	def, err := spec.baseSpider(opts)
	if err != nil {
		return nil, err
	}
	spec.mergeDelivery(def, opts)
	job := &Resolved{Spec: spec, Options: opts, Definition: def}
	job.Spider, err = spec.complete(def.Spider, opts)
	if err != nil {
		return nil, err
	}
	if spec.Loaded != nil {
		if err := spec.Loaded.CheckFolders(); err != nil {
			return nil, err
		}
	}
	job.Config, err = engineConfig(spec, opts)
	return job, err
}

func engineConfig(spec Spec, opts Options) (engine.Config, error) {
	forNodes := spec
	forNodes.AllowPrivate = opts.Network.AllowPrivate
	forNodes.Limits.Concurrency = 0 // each node has its own, so a change must not restart the others
	encoded, err := json.Marshal(forNodes)
	return engine.Config{
		Recipe:   encoded,
		History:  opts.History,
		Logger:   opts.Logger,
		Restart:  opts.Restart,
		Continue: opts.Continue,
		Retry:    opts.Retry,
		KeepRuns: opts.KeepRuns,
		Hold:     spec.Hold,
		Stream:   spec.Stream,
		Changes:  spec.Changes,
		After:    opts.RecordedCommand(),
		Lease:    opts.Lease,
		Trim:     opts.Trim,
		Pool:     opts.Pool,
	}, err
}

// Merge is the part of Resolve that needs no spider. It applies the overrides to the
// spec, and returns the options as they apply to this job.
func (spec *Spec) Merge(opts Options) (Options, error) {
	opts = spec.Confine(opts)
	spec.Remote = opts.Remote != nil
	// A folder or a command is taken from a local file, never from a stored spider.
	if file := spec.Loaded; file != nil && !spec.Submitted {
		spec.Archive = cmp.Or(file.Archive, spec.Archive)
		if !opts.DryRun() {
			opts.After = cmp.Or(opts.After, &file.After)
		}
	}
	spec.Incremental = cmp.Or(opts.Incremental, spec.Incremental)
	spec.Dedupe = cmp.Or(opts.Dedupe, spec.Dedupe)
	spec.Accumulate = cmp.Or(opts.Accumulate, spec.Accumulate)
	spec.requireText()
	spec.Replay = cmp.Or(opts.Replay, spec.Replay)
	if spec.Replay != "" {
		spec.Archive = ""
		opts.Getenv = withPlaceholders(opts.Getenv) // a replay sends nothing, so it needs no secrets
	}
	spec.Archive = setting.Or(opts.Archive, spec.Archive)
	if spec.Archive != "" && spec.Replay != "" {
		return opts, invalid.Errorf("--replay fetches nothing, so there is nothing for --archive to keep")
	}
	// A later command may run in another directory.
	for _, dir := range []*string{&spec.Archive, &spec.Replay} {
		if *dir == "" {
			continue
		}
		absolute, err := filepath.Abs(*dir)
		if err != nil {
			return opts, err
		}
		*dir = absolute
	}
	return opts, nil
}

// withPlaceholders returns a getenv that gives a placeholder for each missing variable.
func withPlaceholders(getenv func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (value string, ok bool) {
		if getenv != nil {
			value, _ = getenv(name)
		}
		return cmp.Or(value, "${env:"+name+"}"), true
	}
}

// mergeDelivery decides the settings that the compiled spider can also give.
func (n *Nightly) mergeDelivery(def *spider.Definition, opts Options) {
	n.Changes = setting.Or(opts.Changes, n.Changes || def.Changes)
	n.Hold = setting.Or(opts.Hold, n.Hold || def.Hold && !n.Stream)
	n.Stream = !n.Hold && (opts.Hold != nil || n.Stream || def.Stream)
	if n.Changes && len(def.Keyless) > 0 {
		opts.Log().Warn("items that have no key are identified by their position on the page, so adding one marks all after it as changed",
			slog.String("types", strings.Join(def.Keyless, ",")))
	}
}
