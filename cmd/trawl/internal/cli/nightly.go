package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/tempstore"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/lib/plural"
)

// shownOutput is how many of its last lines are shown for a command that failed.
const shownOutput = 5

// nightlyFlags are the flags of a job that runs repeatedly.
func nightlyFlags(flags *pflag.FlagSet, opts *jobspec.Options) {
	toggle := func(name, usage string, set **bool) {
		flags.BoolFunc(name, usage, func(s string) error {
			on, err := strconv.ParseBool(s)
			if err != nil {
				return errors.New("give true or false")
			}
			*set = &on
			return nil
		})
	}
	toggle("incremental", "download and parse only the pages that have changed since the last published run", &opts.Incremental)
	toggle("dedupe", "keep one of each group of equal or nearly equal pages; implies --hold, and --markdown for bare URLs", &opts.Dedupe)
	toggle("accumulate", "keep the items of earlier runs in the outputs, each in its latest version; implies --hold", &opts.Accumulate)
	toggle("changes", "deliver only added, changed and removed items; implies --hold", &opts.Changes)
	toggle("hold", "write no output before the run passes the quality gate; --hold=false writes to databases during the run", &opts.Hold)
	afterFlag(flags, opts)
	archiveFlag(flags, opts)
}

func afterFlag(flags *pflag.FlagSet, opts *jobspec.Options) {
	flags.Func("after", "once the run is published, run `COMMAND` in a shell, with TRAWL_RUN_* variables", func(s string) error { opts.After = &s; return nil })
}

func archiveFlag(flags *pflag.FlagSet, opts *jobspec.Options) {
	flags.Func("archive", "keep every response as WARC in the folder `DIR`", func(s string) error { opts.Archive = &s; return nil })
}

// openStore opens the store for a crawl, and returns a function that closes it. A
// dry run gets a temporary store, so that it changes nothing.
func (a *app) openStore(run *runFlags) (*jobs.Store, func() error, error) {
	store, err := jobs.Open(a.store, !run.DryRun())
	if err != nil {
		return nil, nil, err
	} else if !run.DryRun() {
		return store, store.Close, nil
	}
	temporary, remove, err := temporaryStore()
	if err != nil {
		return nil, nil, errors.Join(err, store.Close())
	}
	run.History = store.Handle()
	run.temporary = true
	return temporary, func() error { return errors.Join(remove(), store.Close()) }, nil
}

func temporaryStore() (*jobs.Store, func() error, error) {
	handle, err := tempstore.Open(nil)
	if err != nil {
		return nil, nil, err
	}
	return jobs.New(handle), handle.Close, nil
}

// describeNightly says how a run compares with the last, and what followed it.
func describeNightly(s engine.Status, add func(label, format string, args ...any)) {
	if s.Unchanged > 0 {
		add("same", "%s unchanged, and not parsed again", plural.Of(s.Unchanged, "page"))
	}
	if s.EmptyPages > 0 {
		add("empty", "nothing was extracted from %s", plural.Of(s.EmptyPages, "page"))
	}
	for _, host := range s.EmptyHosts[:min(len(s.EmptyHosts), shownReasons)] {
		add("no items", "the start host %s gave items last time, and gives none now", host)
	}
	if len(s.EmptyHosts) > shownReasons {
		add("", "and more hosts; status --json lists the first 100")
	}
	if lost := s.LostPages; len(lost) > 0 {
		add("lost", "%s should have items, and is empty, missing or a notice", lost[0])
	}
	if len(s.LostPages) > 1 {
		add("", "and more pages; status --json lists the first 100")
	}
	if c := s.Changes; c != nil {
		since := "with no earlier run to compare"
		if c.Since > 0 {
			since = fmt.Sprintf("since run %d", c.Since)
		}
		add("changes", "%s added, %s changed, %s removed %s", number(c.Added), number(c.Changed), number(c.Removed), since)
		if c.Unjudged > 0 {
			add("", "%s absent but not reported as removed, since this run may have missed them", plural.Of(c.Unjudged, "item"))
		}
	}
	if c := s.After; c != nil {
		add("after", "%s", describeCommand(c))
		if lines := strings.Split(strings.TrimSpace(c.Output), "\n"); c.Exit != 0 && lines[0] != "" {
			for _, line := range lines[max(0, len(lines)-shownOutput):] {
				add("", "%s", line)
			}
		}
	}
}

// describeCorpus says how a run's result differs from the items that it found.
func describeCorpus(c *engine.Corpus, add func(label, format string, args ...any)) {
	if c == nil {
		return
	}
	if c.Accumulated {
		text := fmt.Sprintf("%s from all runs: %s added, %s changed", plural.Of(c.Items, "item"), number(c.Added), number(c.Changed))
		if c.Removed > 0 {
			text += ", " + number(c.Removed) + " removed as copies"
		}
		add("corpus", "%s", text)
	}
	if c.Copies > 0 {
		add("copies", "%s left out; the command why names each one's original", plural.Of(c.Copies, "item"))
	}
}

func describeCommand(c *engine.Command) string {
	if c.Ended.IsZero() {
		return c.Command + ": running, or due to run before the job's next crawl"
	}
	return fmt.Sprintf("%s: %s after %s", c.Command, cmp.Or(c.Error, fmt.Sprintf("exit status %d", c.Exit)), formatDuration(c.Ended.Sub(c.Started)))
}
