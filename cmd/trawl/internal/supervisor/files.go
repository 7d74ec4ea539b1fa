package supervisor

import (
	"context"
	"fmt"
	"sync"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
)

// spiderFiles reads the operator's own spiders, and knows which job each one defines.
type spiderFiles struct {
	cfg    Config
	store  *jobs.Store
	policy *policy

	mu    sync.Mutex
	jobOf map[string]string // by path, as last read
}

// pathOf returns the path of a job's spider file, or "".
func (f *spiderFiles) pathOf(job string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, path := range f.cfg.Files {
		if f.jobOf[path] == job {
			return path
		}
	}
	return ""
}

// load reads and validates a spider file. It refuses a spider that would take over
// another spider's job, or overwrite a file that the server needs.
func (f *spiderFiles) load(ctx context.Context, path string) (*jobspec.Served, error) {
	source, err := jobspec.ReadSource(path, nil)
	if err != nil {
		return nil, err
	}
	served := &jobspec.Served{Spec: jobspec.Spec{Source: source}}
	spec := &served.Spec
	if def, err := spec.Definition(f.cfg.Options.Getenv); err == nil && def.CheckSecrets() != nil {
		return nil, invalid.Errorf("%s: %w; a server reads only the variables given to its --allow-env", path, def.CheckSecrets())
	}
	if err := source.Loaded.CheckPrograms(); err != nil {
		return nil, invalid.Errorf("%s: %w", path, err)
	}
	if err := spec.CheckJobName(ctx, f.store.Frontier()); err != nil {
		return nil, err
	}
	outputs, _ := source.Loaded.Outputs() // a missing secret is reported when the job starts
	if err := spec.Protection().With(f.cfg.Protected...).Check(outputs); err != nil {
		return nil, err
	}
	spec.Name, err = f.policy.validate(ctx, served)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.jobOf[path] = spec.Name
	return served, nil
}

// attach sets spec.Loaded from the job's file and returns the file's outputs. Neither
// is stored, because they may hold passwords.
func (f *spiderFiles) attach(spec *jobspec.Spec) (outputs []string, err error) {
	path := f.pathOf(spec.Name)
	if path == "" {
		return nil, errNoFile(spec.Name)
	}
	source, err := jobspec.ReadSource(path, nil)
	if err != nil {
		return nil, err
	}
	spec.Loaded = source.Loaded
	return source.Loaded.Outputs()
}

func errNoFile(job string) error {
	return &jobs.ConflictError{Text: "the spider of " + job + " is a file that this server was not given"}
}
