package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/server"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/limits/quantity"
)

func serveCommand(a *app) *cobra.Command {
	var cfg server.Config
	var run runFlags
	var outputs []string
	var logFormat string
	var access tokenFlags
	cmd := &cobra.Command{
		Use:   "serve [SPIDER.yaml...]",
		Short: "Run many jobs, with a dashboard and an API over REST and gRPC",
		Long: `Run the jobs that arrive over the API, and each spider given here on its schedule.

The dashboard, REST and gRPC share one port. If the server is stopped or killed,
the next server on the same store resumes its jobs.

Clients must send a token: TRAWL_TOKEN if that is set, or else the one that
'trawl token' prints. Your own trawl commands on this machine find it automatically.
On a terminal, the server prints a link that signs a browser in.`,
		Example: `  trawl serve
  TRAWL_TOKEN=... trawl serve --listen :7070 -o 'files=out/{job}.jsonl' spiders/*.yaml`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cfg.Supervisor.Outputs, err = namedOutputs(outputs); err != nil {
				return err
			}
			spiders := jobspec.Protection{Files: spiderFiles(args)}
			if err := a.checkWrites(spiders, run.log.file, slices.Collect(maps.Values(cfg.Supervisor.Outputs))); err != nil {
				return err
			}
			cfg.Supervisor.Protected = spiders.With(a.storeFile(), logFileAt(run.log.file)).Files
			logger, closeLog, err := serverLog(run.log, logFormat)
			if err != nil {
				return err
			}
			defer closeLog()
			run.Logger = logger
			if cfg.Token, err = access.load(logger); err != nil {
				return err
			}
			if cfg.Token != "" && isTerminal(a.screen.file) { // anything else may be a log
				cfg.Ready = func(link string) {
					a.screen.printf("\nOpen the dashboard with this link, which works once:\n\n  %s\n", link)
				}
			}
			closeWorkers, err := run.remote.open(cmd.Context(), &run.Options)
			if err != nil {
				return err
			}
			defer closeWorkers()
			cfg.Supervisor.Options, cfg.Supervisor.Files = run.Options, args
			cfg.Supervisor.AllowPrivate = run.Network.AllowPrivate
			srv, err := server.Listen(cfg)
			if err != nil {
				return err
			}
			store, err := jobs.Open(a.store, true)
			if err != nil {
				return errors.Join(err, srv.Close())
			}
			return errors.Join(srv.Serve(cmd.Context(), store), store.Close())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Listen, "listen", "127.0.0.1:7070", "listen on the host and port `ADDR`")
	access.register(flags)
	flags.StringVar(&cfg.CertFile, "tls-cert", "", "use TLS, with the certificate in `FILE`")
	flags.StringVar(&cfg.KeyFile, "tls-key", "", "the `FILE` with the certificate's key")
	flags.StringArrayVar(&cfg.Hosts, "allow-host", nil, "accept the host name `NAME`, in addition to localhost and IP addresses; repeatable")
	allowEnvFlag(flags, &run.Options)
	flags.StringArrayVarP(&outputs, "output", "o", nil, "offer jobs from the API the output `NAME=DEST`, in which {job} is the job's name; repeatable")
	value(flags, "concurrency", "allow at most `N` requests in flight for all jobs together (default 256, and 64 for one job)", quantity.AtLeast(1), func(n int) { cfg.Supervisor.Concurrency = n })
	nightlyFlags(flags, &run.Options)
	run.register(flags)
	flags.StringVar(&logFormat, "log-format", "text", "write the log in the `FORMAT` text or json")
	flags.Lookup("allow-private").Usage = "let jobs from the API, and public pages, reach loopback and private addresses"
	flags.Lookup("verbose").Usage = "log each fetch, and each request to the server"
	flags.Lookup("log-file").Usage = "also append the log to `FILE`"
	return cmd
}

func namedOutputs(given []string) (map[string]string, error) {
	outputs := map[string]string{}
	for _, output := range given {
		name, destination, _ := strings.Cut(output, "=")
		shown, _ := redact.URL(output)
		switch {
		case frontier.CheckName(name) != nil || destination == "" || destination == "-":
			return nil, invalid.Errorf("--output %s: give it a name and a file or address, as in 'files=out/{job}.jsonl'", shown)
		case outputs[name] != "":
			return nil, invalid.Errorf("two outputs are named %s", name)
		}
		outputs[name] = destination
	}
	return outputs, nil
}

// serverLog returns a logger for machines to read, and a function that closes its file.
func serverLog(f logFlags, format string) (*slog.Logger, func(), error) {
	if format != "text" && format != "json" {
		return nil, nil, invalid.Errorf("unknown log format %q; it is text or json", format)
	}
	to, closeLog := io.Writer(os.Stderr), func() {}
	if f.file != "" {
		file, err := os.OpenFile(f.file, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o666)
		if err != nil {
			return nil, nil, fmt.Errorf("opening the log file: %w", err)
		}
		to, closeLog = io.MultiWriter(file, to), func() { _ = file.Close() }
	}
	options := &slog.HandlerOptions{}
	if f.verbose {
		options.Level = slog.LevelDebug
	}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(to, options)), closeLog, nil
	}
	return slog.New(slog.NewTextHandler(to, options)), closeLog, nil
}
