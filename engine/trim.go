package engine

import (
	"errors"
	"fmt"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/deliver"
	"github.com/trawl/trawl/internal/frontier"
)

// checkTrim refuses to trim items that the run itself may need again.
func checkTrim(cfg Config) error {
	if !cfg.Trim {
		return nil
	}
	var shared bool
	if cfg.Store != nil {
		_, shared = frontier.Unwrap(cfg.Store).(frontier.Shared)
	}
	switch {
	case !shared:
		return errors.New("items are trimmed only from a store that keeps them in memory, such as redis://HOST/0")
	case cfg.Changes:
		return errors.New("items cannot be trimmed when changes are delivered, since the next run is compared with them")
	case len(cfg.Sinks) == 0:
		return errors.New("items cannot be trimmed with no output to keep them")
	}
	for i, sink := range cfg.Sinks {
		if _, resumes := sink.(trawl.Resumer); resumes && !deliver.Shareable(sink) {
			return fmt.Errorf("items cannot be trimmed with the output %s, which may have to be written anew from the store; give only database servers and streams", deliver.Name(sink, i))
		}
	}
	return nil
}

// invalidIfTrimmed makes it bad usage to ask for what has been trimmed, since to try
// again cannot help.
func invalidIfTrimmed(err error) error {
	if errors.Is(err, frontier.ErrTrimmed) {
		return invalidError{err}
	}
	return err
}
