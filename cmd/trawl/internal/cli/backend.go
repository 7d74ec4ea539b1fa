package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/server/client"
	"github.com/trawl/trawl/cmd/trawl/internal/token"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
)

// backend is what the job commands act on: a store, or a server.
type backend interface {
	List(ctx context.Context) ([]engine.Status, error)
	Status(ctx context.Context, job string) (engine.Status, error)
	Apply(ctx context.Context, job string, action jobs.Action) (engine.Status, error)
	Delete(ctx context.Context, job string) error
	Pages(ctx context.Context, job string, state frontier.PageState, cursor string, limit int) ([]frontier.Page, string, error)
	Explain(ctx context.Context, job, url string) ([]jobs.Explanation, error)
	Notes(ctx context.Context, job string, kind frontier.NoteKind, limit int) ([]frontier.Note, error)
	Export(ctx context.Context, job string, destinations []string, stdout io.Writer, on jobs.ExportEvents) error
	ExportChanges(ctx context.Context, job string, destinations []string, stdout io.Writer, on jobs.ExportEvents) error
	ExportDropped(ctx context.Context, job string, destinations []string, stdout io.Writer, on jobs.ExportEvents) error
}

// localBackend is the backend for a store that this process has opened.
type localBackend struct {
	*jobs.Store
	*jobs.Results
}

func local(store *jobs.Store) localBackend { return localBackend{store, jobs.NewResults(store)} }

// withServerFlag gives commands the flag --server.
func (a *app) withServerFlag(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.Flags().StringVar(&a.server, "server", "", "use the server at `URL` instead of the store; a server of another user or machine needs "+token.Variable)
	}
	return commands
}

// onJobs is onStore for a command that can ask a server instead.
func (a *app) onJobs(act func(ctx context.Context, b backend, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if a.server == "" {
			return a.onStore(func(ctx context.Context, store *jobs.Store, args []string) error { return act(ctx, local(store), args) })(cmd, args)
		}
		server, err := client.New(a.server)
		if err != nil {
			return err
		}
		return act(cmd.Context(), server, args)
	}
}

// retryOnServer has a server retry a job, and does not wait for it.
func (a *app) retryOnServer(cmd *cobra.Command, args []string, given *jobspec.Spec) (err error) {
	change := jobspec.Amendment{Limits: jobspec.LimitsOf(given.Limits)}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && f.Name != "server" && change.Limits[strings.ReplaceAll(f.Name, "-", "_")] == nil {
			err = invalid.Errorf("--%s cannot be sent to a server, which takes only limits and a fixed spider", f.Name)
		}
	})
	if err != nil {
		return err
	}
	if len(args) > 1 {
		source, err := jobspec.ReadSource(args[1], nil)
		if err != nil {
			return err
		}
		change.Spider = source.Spider
	}
	server, err := client.New(a.server)
	if err != nil {
		return err
	}
	status, err := server.Retry(cmd.Context(), args[0], change)
	if err != nil {
		return err
	}
	return a.print(clean(status.Name + " is " + status.State))
}
