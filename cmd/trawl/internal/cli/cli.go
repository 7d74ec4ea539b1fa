// Package cli is the trawl command: one file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/internal/frontier"
)

const defaultStore = ".trawl/trawl.db"

// app is what all commands share.
type app struct {
	stdout *os.File
	screen *screen // standard error
	store  string
	server string // if set, job commands ask it and not the store
	json   bool
	// parsed is set once the command line has been accepted. An error before
	// that is one of usage.
	parsed bool
}

// Main runs a command line and returns the exit status.
func Main(args []string) int {
	runtime.MemProfileRate = 0 // nothing reads the profile
	tuneGC()
	a := &app{stdout: os.Stdout, screen: newScreen(os.Stderr)}
	ctx, stop := a.catchSignals()
	defer stop()
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.parsed {
		a.screen.printf("trawl: %s\nSee '%s --help'.", cleanLines(strings.TrimSpace(err.Error())), cmd.CommandPath())
		return exitUsage
	}
	return a.exit(ctx, err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:     "trawl",
		Short:   "A web crawler that never loses a page",
		Long:    "trawl is a web crawler that never loses a page. Try 'trawl demo'.\n\nEvery flag can also come from the environment: --per-host from TRAWL_PER_HOST.",
		Version: trawl.Version, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := readEnvironment(cmd.Flags())
			a.parsed = err == nil
			return err
		},
	}
	root.Flags().Bool("version", false, "print the version") // cobra's own would take -v, which is --verbose elsewhere
	root.PersistentFlags().StringVar(&a.store, "store", defaultStore, "the `STORE` that holds the jobs")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Crawling:", []*cobra.Command{crawlCommand(a), retryCommand(a), publishCommand(a), workerCommand(a), demoCommand(a)}},
		{"Writing spiders:", spiderCommands(a)},
		{"Jobs:", a.withServerFlag(append(controlCommands(a), jobsCommand(a), statusCommand(a), deleteCommand(a))...)},
		{"Results:", a.withServerFlag(itemsCommand(a), pagesCommand(a), whyCommand(a))},
		{"Serving:", []*cobra.Command{serveCommand(a), mcpCommand(a), tokenCommand(a)}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID, cmd.Flags().SortFlags = group.title, false
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(versionCommand(a))
	return root
}

// readEnvironment sets each flag that was not given from TRAWL_<NAME>. A flag
// that can be repeated takes one value from each line.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "TRAWL_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(name)
		if value == "" || f.Changed || f.Name == "help" || f.Name == "version" {
			return
		}
		for line := range strings.Lines(value) {
			if e := flags.Set(f.Name, strings.TrimRight(line, "\r\n")); e != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, e))
			}
		}
	})
	return err
}

// takes accepts exactly the named arguments.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s is missing", names[len(args)])
		}
		if len(args) > len(names) {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// action is the body of a command that works on an existing store.
type action func(ctx context.Context, store *jobs.Store, args []string) error

func (a *app) onStore(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		store, err := jobs.Open(a.store, false)
		if errors.Is(err, connect.ErrNoStore) && len(args) > 0 {
			return fmt.Errorf("%w: %q (%w)", frontier.ErrNoJob, args[0], err)
		} else if err != nil {
			return err
		}
		return errors.Join(act(cmd.Context(), store, args), store.Close())
	}
}

// withJSONFlag gives a command the flag --json.
func (a *app) withJSONFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// command returns a command line for the user to run, on the same store or server.
func (a *app) command(args ...string) string {
	if a.server != "" {
		args = append(args, "--server", shellQuote(a.server))
	} else if a.store != defaultStore && a.store != os.Getenv("TRAWL_STORE") {
		args = append(args, "--store", shellQuote(hidePassword(a.store)))
	}
	return "trawl " + strings.Join(args, " ")
}
