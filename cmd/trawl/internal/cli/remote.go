package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/runner"
	"github.com/trawl/trawl/cmd/trawl/internal/server"
	"github.com/trawl/trawl/cmd/trawl/internal/token"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/jsonrpc"
)

// remoteFlags say which workers a crawl has.
type remoteFlags struct {
	workers []string
	broker  string
}

func (f *remoteFlags) register(flags *pflag.FlagSet) {
	// These are checked later, since an error here would quote their secrets.
	flags.Func("workers", "fetch and parse on the JSON-RPC workers at `URL,...`", func(list string) error {
		f.workers = append(f.workers, strings.Split(list, ",")...)
		return nil
	})
	flags.StringVar(&f.broker, "broker", "", "fetch and parse on workers, through the amqp, kafka or redis broker at `URL`")
}

// open gives the options a client for the workers, if there are any, and returns
// a function that closes it.
func (f *remoteFlags) open(ctx context.Context, opts *jobspec.Options) (_ func(), err error) {
	cfg, network := remote.Config{Logger: opts.Logger}, opts.Network
	switch {
	case f.workers == nil && f.broker == "":
		return func() {}, nil
	case f.workers != nil && f.broker != "":
		return nil, invalid.Errorf("give either --workers or --broker")
	case len(network.Proxies)+len(network.Sources)+len(network.CACerts) > 0 || network.Insecure:
		return nil, invalid.Errorf("with workers this process fetches nothing; give --proxy, --source, --ca-cert and --insecure to 'trawl worker'")
	case f.broker != "":
		opts.Remote, err = connect.Broker(ctx, f.broker, cfg)
	default:
		opts.Remote, err = connect.Workers(ctx, f.workers, cfg)
	}
	return func() { _ = opts.Remote.Close() }, err // no data can be lost here
}

// stageWorker fetches, parses or saves for crawls, and needs no store.
type stageWorker struct {
	app               *app
	listen, broker    string
	certFile, keyFile string
	stages            []string
	labels            []string
	access            tokenFlags
}

func (s *stageWorker) register(flags *pflag.FlagSet) {
	flags.StringVar(&s.listen, "listen", "", "accept JSON-RPC calls at the host and port `ADDR`")
	flags.StringVar(&s.broker, "broker", "", "take tasks from the amqp, kafka or redis broker at `URL`")
	flags.StringSliceVar(&s.stages, "stage", nil, "only fetch, or only parse, as `STAGE` says (default: both, unless it saves)")
	flags.StringSliceVar(&s.labels, "label", nil, "also fetch the requests that ask for the worker `NAME`; repeatable")
	s.access.register(flags)
	flags.StringVar(&s.certFile, "tls-cert", "", "with --listen, use TLS, with the certificate in `FILE`")
	flags.StringVar(&s.keyFile, "tls-key", "", "the `FILE` with the certificate's key")
}

func (s *stageWorker) chosen() bool {
	return s.listen+s.broker+s.certFile+s.keyFile != "" || len(s.stages)+len(s.labels) > 0
}

func (s *stageWorker) check(outputs []string) error {
	for _, stage := range s.stages {
		if stage != "fetch" && stage != "parse" {
			return fmt.Errorf("unknown stage %q; it is fetch or parse, and -o makes a saver", stage)
		}
	}
	switch {
	case (s.listen == "") == (s.broker == ""):
		return errors.New("give either --listen or --broker")
	case s.broker != "" && len(outputs) > 0:
		return errors.New("a saver takes its items by --listen; to have them pass through a broker, give the crawl -o amqp:// or -o kafka://")
	case s.broker != "" && s.certFile+s.keyFile != "":
		return errors.New("--tls-cert goes with --listen; a broker's TLS is set in its URL")
	case len(outputs) > 1:
		return errors.New("a saver has one output; start another for the second")
	}
	return nil
}

func (s *stageWorker) run(ctx context.Context, w workerFlags) error {
	if err := s.check(w.Outputs); err != nil {
		return invalid.Errorf("%w", err)
	}
	both := len(s.stages)+len(w.Outputs) == 0
	stages := runner.Stages{
		Fetch: both || slices.Contains(s.stages, "fetch"), Parse: both || slices.Contains(s.stages, "parse"),
		Output: strings.Join(w.Outputs, ""), Labels: s.labels, Concurrency: w.concurrency,
	}
	w.Stdout = s.app.stdout
	return stages.Work(ctx, w.Options, func(worker remote.Worker) error {
		if s.broker != "" {
			return connect.ServeBroker(ctx, s.broker, worker)
		}
		secret, err := s.access.load(w.Logger)
		if err != nil {
			return err
		}
		listener, err := s.open(w.Options)
		if err != nil {
			return err
		}
		return jsonrpc.Serve(ctx, listener, secret, worker)
	})
}

// open opens the port. One that is given without a host is open to other machines
// only if the token is in the environment, as it must be for their crawls.
func (s *stageWorker) open(opts jobspec.Options) (_ net.Listener, err error) {
	address, err := net.ResolveTCPAddr("tcp", s.listen)
	if err != nil {
		return nil, invalid.Errorf("cannot listen on %q; give a host and port, such as :9000", s.listen)
	}
	var note string
	switch {
	case address.IP == nil && s.access.disabled:
		address.IP = net.IPv4(127, 0, 0, 1)
	case address.IP == nil && token.FromEnvironment() == "":
		address.IP, note = net.IPv4(127, 0, 0, 1), "; to let other machines in, set "+token.Variable
	case s.access.disabled && !address.IP.IsLoopback():
		return nil, invalid.Errorf("%s is open to other machines, so it needs a token; leave out --no-token, or listen on 127.0.0.1", s.listen)
	}
	var config *tls.Config
	if s.certFile+s.keyFile != "" {
		if config, err = server.TLSConfig(s.certFile, s.keyFile, opts.Logger); err != nil {
			return nil, err
		}
	} else if !address.IP.IsLoopback() {
		opts.Logger.Warn("without --tls-cert, the token and the crawls' cookies cross the network as plain text")
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, err
	}
	scheme := "http"
	if config != nil {
		scheme, listener = "https", tls.NewListener(listener, config)
	}
	opts.Logger.Info(fmt.Sprintf("listening at %s://%s%s", scheme, listener.Addr(), note))
	return listener, nil
}
