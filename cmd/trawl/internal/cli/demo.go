package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/internal/demosite"
)

func demoCommand(a *app) *cobra.Command {
	var run runFlags
	var serve string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Crawl a built-in site of cities and shops; needs no network",
		Long:  "Serve a sample site on loopback and crawl it with a built-in spider. Without --store, nothing is saved.",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := net.Listen("tcp", cmp.Or(serve, "127.0.0.1:0"))
			if err != nil {
				return err
			}
			server := &http.Server{Handler: demosite.Handler(), ReadHeaderTimeout: time.Minute}
			go func() { _ = server.Serve(listener) }() // a failure shows as failed pages
			defer server.Close()
			site := "http://" + listener.Addr().String()
			if serve != "" {
				a.screen.printf("Serving the demo site at %s. Press Ctrl-C to stop.", site)
				<-cmd.Context().Done()
				return nil
			}

			open := temporaryStore
			run.temporary = !cmd.Flags().Changed("store")
			if !run.temporary {
				open = func() (*jobs.Store, func() error, error) { return a.openStore(&run) }
			}
			store, closeStore, err := open()
			if err != nil {
				return err
			}
			run.Restart = true // the site has a new port each time
			spec := jobspec.Spec{Name: "demo", Source: jobspec.Source{Spider: demosite.Spider, Vars: map[string]string{"site": site}}}
			err = a.runCrawl(cmd.Context(), store, run, func(ctx context.Context, opts jobspec.Options) (*runner.Crawl, error) {
				return runner.New(store).Start(ctx, spec, opts)
			})
			return errors.Join(err, closeStore())
		},
	}
	outputFlag(cmd.Flags(), &run.Outputs, "JSON Lines on standard output")
	cmd.Flags().StringVar(&serve, "serve", "", "only serve the site, at `ADDRESS` such as localhost:8000, to try spiders on")
	run.log.register(cmd.Flags())
	return cmd
}
