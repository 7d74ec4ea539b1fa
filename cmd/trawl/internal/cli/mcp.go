package cli

import (
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/mcpserver"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
)

func mcpCommand(a *app) *cobra.Command {
	// A schedule may be that of a server on the same store, which has other outputs and rights.
	cfg := supervisor.Config{NoScheduledRuns: true}
	var log logFlags
	var outputs []string
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer trawl's tools to a coding agent, over the Model Context Protocol",
		Long: `Speak the Model Context Protocol on standard input and output. An agent's host starts
this command. The agent can then read pages, write and repair spiders, and run jobs.

The agent has the rights of a client of 'trawl serve'. Its spiders cannot run commands,
or read files or the environment. When standard input ends, so does this command, and
the next one on the same store resumes its jobs.`,
		Example: `  trawl mcp
  trawl mcp --store ~/crawls/trawl.db -o 'files=out/{job}.jsonl'`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cfg.Outputs, err = namedOutputs(outputs); err != nil {
				return err
			}
			if err := a.checkWrites(jobspec.Protection{}, log.file, slices.Collect(maps.Values(cfg.Outputs))); err != nil {
				return err
			}
			cfg.Protected = jobspec.Protection{}.With(a.storeFile(), logFileAt(log.file)).Files
			logger, closeLog, err := serverLog(log, "text")
			if err != nil {
				return err
			}
			defer closeLog()
			cfg.Options.Logger = logger
			cfg.AllowPrivate = cfg.Options.Network.AllowPrivate
			store, err := jobs.Open(a.store, true)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, store.Close()) }()
			sup, err := supervisor.Start(cmd.Context(), store, cfg)
			if err != nil {
				return err
			}
			defer sup.Close()
			if isTerminal(os.Stdin) {
				a.screen.printf("Waiting for an MCP client on standard input. Add this command to your agent's settings, or press Ctrl-C.")
			}
			return mcpserver.Serve(cmd.Context(), sup, os.Stdin, a.stdout)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&outputs, "output", "o", nil, "offer the agent's jobs the output `NAME=DEST`, in which {job} is the job's name; repeatable")
	keepRunsFlag(flags, &cfg.Options.KeepRuns)
	networkFlags(flags, &cfg.Options.Network)
	browserFlags(flags, &cfg.Options.Browser)
	log.register(flags)
	flags.Lookup("allow-private").Usage = "let the agent reach loopback and private addresses"
	flags.Lookup("log-file").Usage = "also append the log to `FILE`"
	return cmd
}
