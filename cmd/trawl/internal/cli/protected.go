package cli

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
)

// checkWrites refuses a log file or an output that is one of the command's other files.
func (a *app) checkWrites(p jobspec.Protection, logFile string, outputs []string) error {
	p = p.With(a.storeFile())
	if err := p.CheckLog(logFile); err != nil {
		return err
	}
	return p.With(logFileAt(logFile)).Check(outputs)
}

func (a *app) storeFile() jobspec.ProtectedFile {
	return jobspec.ProtectedFile{Role: "the trawl store", Path: a.store}
}

func logFileAt(path string) jobspec.ProtectedFile {
	return jobspec.ProtectedFile{Role: "the log file", Path: path}
}

// checkCrawlWrites is checkWrites for a new spec, whose lists are at the given paths.
func (a *app) checkCrawlWrites(spec *jobspec.Spec, lists []string, run runFlags) error {
	p := spec.Protection()
	if info, err := os.Stdin.Stat(); err == nil && slices.Contains(lists, "-") {
		p = p.With(jobspec.ProtectedFile{Role: "the start list", Info: info})
	}
	return a.checkWrites(p, run.log.file, run.Outputs)
}

// checkJobWrites is checkWrites for a job that exists, and perhaps a new spider for it.
func (a *app) checkJobWrites(ctx context.Context, b backend, status engine.Status, spiders []string, logFile string, outputs []string) error {
	var p jobspec.Protection
	if store, isLocal := b.(localBackend); isLocal {
		spec, err := jobspec.Latest(ctx, store.Frontier(), status.Name)
		if err != nil {
			return err
		}
		if spec != nil {
			p = spec.Protection()
		}
	}
	p.ItemTypes = slices.AppendSeq(p.ItemTypes, maps.Keys(status.Yield.Items))
	p.Started = status.Started
	return a.checkWrites(p.With(spiderFiles(spiders)...), logFile, outputs)
}

// spiderFiles returns the files of some spiders, with their cookies files.
func spiderFiles(paths []string) (files []jobspec.ProtectedFile) {
	for _, path := range paths {
		source, err := jobspec.ReadSource(path, nil)
		if err != nil { // it is reported where the spider is loaded
			source.Path = path
		}
		files = append(files, (&jobspec.Spec{Source: source}).Protection().Files...)
	}
	return files
}
