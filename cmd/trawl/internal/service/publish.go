package service

import (
	"context"
	"errors"
	"slices"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/setting"
	"github.com/trawl/trawl/spider"
)

// Publish accepts a job's latest run although it failed the quality gate. Without outputs
// or a command in opts it uses the run's own. Passwords and commands are never taken from
// the store, but from the spider's file: at spiderPath, or else where it was for the run.
func (s *Service) Publish(ctx context.Context, job, spiderPath string, opts Options) (*Crawl, error) {
	run, err := frontier.Latest(ctx, s.store, job)
	if err != nil {
		return nil, err
	}
	last, err := readOrder(ctx, run)
	if err != nil {
		return nil, err
	}
	if last == nil && len(opts.Outputs) == 0 {
		return nil, Invalid("the outputs of %s are not in the store, since a Go program began the run; give each with -o", job)
	}
	if last == nil {
		last = &order{}
	}
	file, err := last.spiderFile(spiderPath)
	if err != nil {
		return nil, err
	}
	if len(opts.Outputs) == 0 {
		if opts.Outputs, err = last.outputsWith(file); err != nil {
			return nil, err
		}
	}
	if opts.After == nil && file != nil && (spiderPath != "" || file.After == last.After) {
		opts.After = &file.After
	}
	// A command that cannot be run here stays due, for the job's next crawl.
	crawl, err := s.publish(ctx, job, setting.Or(opts.After, last.After), opts)
	if command := s.afterCommand(opts); errors.Is(err, engine.ErrPublished) && command != nil {
		if result, errDue := command.runDue(ctx, job); errDue != nil {
			return nil, errDue
		} else if result != nil && result.Exit != 0 {
			return nil, ErrCommandFailed
		}
	}
	return crawl, err
}

// ErrCommandFailed reports that the command of a run that was published earlier has failed.
var ErrCommandFailed = errors.New("the run is published, but its --after command has failed")

// publishRecipe is Publish for a server, which has the job's recipe and outputs.
func (s *Service) publishRecipe(ctx context.Context, recipe Recipe, opts Options) (*Crawl, error) {
	opts = recipe.confine(opts)
	if err := recipe.settle(&opts); err != nil {
		return nil, err
	}
	return s.publish(ctx, recipe.Name, setting.Or(opts.After, ""), opts)
}

// publish gives the run to the outputs in opts, and records a command as due.
func (s *Service) publish(ctx context.Context, job, due string, opts Options) (_ *Crawl, err error) {
	c := &Crawl{command: s.afterCommand(opts), ctx: ctx}
	cfg := engine.Config{Store: s.handle, Logger: opts.Logger, KeepRuns: opts.KeepRuns, After: due}
	if cfg.Sinks, err = openSinks(ctx, opts.Outputs, opts.Stdout, &c.closers); err == nil {
		c.Job, err = engine.Publish(ctx, job, cfg)
	}
	if err != nil {
		c.closers.close()
		return nil, err
	}
	return c, nil
}

// spiderFile reads the file at path or, if that is "", the one that the run began with.
// It returns nil if that one is no longer there as it should be.
func (o *order) spiderFile(path string) (*spider.Definition, error) {
	if path != "" {
		source, err := ReadSource(path, o.Recipe.Vars)
		return source.Loaded, err
	}
	if o.Recipe.Path == "" || o.Recipe.Submitted {
		return nil, nil
	}
	source, _ := ReadSource(o.Recipe.Path, o.Recipe.Vars) // the caller says what it lacks without it
	return source.Loaded, nil
}

// outputsWith returns the run's outputs, with the secrets that a spider's file has for
// them. file may be nil.
func (o *order) outputsWith(file *spider.Definition) ([]string, error) {
	outputs := slices.Clone(o.Outputs)
	var named []string
	if file != nil && len(o.Withheld) > 0 {
		var err error
		if named, err = file.Outputs(); err != nil {
			return nil, InputError{err}
		}
	}
	for _, withheld := range o.Withheld {
		i := slices.IndexFunc(named, func(destination string) bool {
			shown, _ := connect.Storable(destination)
			return shown == withheld
		})
		if i < 0 {
			return nil, Invalid("the secret of the output %s is not in the store; give each output again", withheld)
		}
		outputs = append(outputs, named[i])
	}
	return outputs, nil
}

// inheritAfter is for the retry of a run that has not been published. Its command runs if
// the spider's file still has it, and else becomes due.
func (o *order) inheritAfter(ctx context.Context, run frontier.Run, opts *Options) error {
	info, err := run.Info(ctx)
	if err != nil {
		return err
	}
	published, err := frontier.Published(ctx, run, info)
	if err != nil || published || opts.After != nil || o.Recipe.Loaded != nil {
		return err
	}
	opts.due = o.After
	file, err := o.spiderFile("")
	if file != nil && file.After == o.After {
		opts.After = &file.After
	}
	return err
}
