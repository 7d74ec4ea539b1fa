package cli

import (
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/token"
)

func tokenCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "token",
		Short: "Print the token that 'serve' and 'worker --listen' require",
		Long: `Print the token that 'trawl serve' and 'trawl worker --listen' require.

It is the value of TRAWL_TOKEN if that is set. Otherwise it comes from the private
file trawl/token in your configuration folder, which is made on first use. To get
a new token, delete that file and restart the servers and workers.`,
		Example: `  curl -H "Authorization: Bearer $(trawl token)" 127.0.0.1:7070/v1/jobs`,
		Args:    takes(),
		RunE: func(*cobra.Command, []string) error {
			value, _, err := token.ForServer()
			if err != nil {
				return invalid.Input(err)
			}
			return a.print(value)
		},
	}
}

// tokenFlags choose the token of a command that listens.
type tokenFlags struct{ disabled bool }

func (f *tokenFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.disabled, "no-token", false, "require no token, so that every user of this machine has access; on loopback only")
}

// load returns the token, or "" for none, and logs where it comes from.
func (f *tokenFlags) load(log *slog.Logger) (string, error) {
	if f.disabled {
		log.Warn("with --no-token, every user of this machine has access")
		return "", nil
	}
	value, path, err := token.ForServer()
	if err != nil {
		return "", invalid.Input(err)
	}
	if path != "" {
		log.Info("clients must send the token that 'trawl token' prints", slog.String("file", path))
	}
	return value, nil
}
