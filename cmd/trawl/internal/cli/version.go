package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl"
)

type build struct {
	Version string `json:"version"`
	Commit  string `json:"commit,omitempty"`
	Go      string `json:"go"`
	System  string `json:"system"`
}

func versionCommand(a *app) *cobra.Command {
	return a.withJSONFlag(&cobra.Command{
		Use:   "version",
		Short: "Print trawl's version and what it was built from",
		Args:  takes(),
		RunE: func(*cobra.Command, []string) error {
			b := build{trawl.Version, commit(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if a.json {
				return printJSON(a, b)
			}
			if b.Commit != "" {
				b.Version += " (" + b.Commit + ")"
			}
			return a.print(fmt.Sprintf("trawl %s, built with %s for %s", b.Version, b.Go, b.System))
		},
	})
}

// commit is empty unless the program was built in a git clone.
func commit() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	var revision, modified string
	for _, s := range info.Settings {
		switch {
		case s.Key == "vcs.revision":
			revision = fmt.Sprintf("%.12s", s.Value)
		case s.Key == "vcs.modified" && s.Value == "true":
			modified = "-modified"
		}
	}
	return revision + modified
}
