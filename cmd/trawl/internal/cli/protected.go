package cli

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/trawl/trawl/cmd/trawl/internal/service"
	"github.com/trawl/trawl/engine"
)

// checkWrites refuses a log file or an output that is one of the command's other files.
func (a *app) checkWrites(p service.Protection, logFile string, outputs []string) error {
	p = p.With(a.storeFile())
	if err := p.CheckLog(logFile); err != nil {
		return err
	}
	return p.With(logFileAt(logFile)).Check(outputs)
}

func (a *app) storeFile() service.ProtectedFile {
	return service.ProtectedFile{Role: "the trawl store", Path: a.store}
}

func logFileAt(path string) service.ProtectedFile {
	return service.ProtectedFile{Role: "the log file", Path: path}
}

// checkCrawlWrites is checkWrites for a new recipe, whose lists are at the given paths.
func (a *app) checkCrawlWrites(recipe *service.Recipe, lists []string, run runFlags) error {
	p := recipe.Protection()
	if info, err := os.Stdin.Stat(); err == nil && slices.Contains(lists, "-") {
		p = p.With(service.ProtectedFile{Role: "the start list", Info: info})
	}
	return a.checkWrites(p, run.log.file, run.Outputs)
}

// checkJobWrites is checkWrites for a job that exists, and perhaps a new spider for it.
func (a *app) checkJobWrites(ctx context.Context, svc jobs, status engine.Status, spiders []string, logFile string, outputs []string) error {
	var p service.Protection
	if store, local := svc.(*service.Service); local {
		var err error
		if p, err = store.Protection(ctx, status.Name); err != nil {
			return err
		}
	}
	p.ItemTypes = slices.AppendSeq(p.ItemTypes, maps.Keys(status.Yield.Items))
	p.Started = status.Started
	return a.checkWrites(p.With(spiderFiles(spiders)...), logFile, outputs)
}

// spiderFiles returns the files of some spiders, with their cookies files.
func spiderFiles(paths []string) (files []service.ProtectedFile) {
	for _, path := range paths {
		source, err := service.ReadSource(path, nil)
		if err != nil { // it is reported where the spider is loaded
			source.Path = path
		}
		files = append(files, (&service.Recipe{Source: source}).Protection().Files...)
	}
	return files
}
