package cli

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
)

var errVarsWithoutSpider = invalid.Errorf("--var sets a spider's vars, and there is no spider")

// readSource takes the arguments of crawl into a spec: start URLs, a spider, or both.
func readSource(args []string, spec *jobspec.Spec) (err error) {
	spec.URLs = slices.DeleteFunc(slices.Clone(args), isSpider)
	switch spiders := len(args) - len(spec.URLs); {
	case spiders > 1:
		return invalid.Errorf("give one spider at a time; 'trawl serve' runs several")
	case spiders == 1:
		spec.Source, err = jobspec.ReadSource(args[slices.IndexFunc(args, isSpider)], spec.Vars)
	case len(spec.Vars) > 0:
		return errVarsWithoutSpider
	}
	return err
}

// isSpider tells a spider's file from a URL, which may be typed without a scheme.
func isSpider(arg string) bool {
	ext := strings.ToLower(filepath.Ext(arg))
	return !strings.Contains(arg, "://") && (ext == ".yaml" || ext == ".yml" || strings.HasPrefix(arg, "./"))
}

func sourceFlags(flags *pflag.FlagSet, spec *jobspec.Spec) {
	pairFlag(flags, "var", "set one of the spider's vars, as `NAME=VALUE`; repeatable", &spec.Vars)
}

func pairFlag(flags *pflag.FlagSet, name, usage string, pairs *map[string]string) {
	flags.Func(name, usage, func(s string) error {
		name, value, ok := strings.Cut(s, "=")
		if !ok || name == "" {
			return errors.New("write it as NAME=VALUE")
		}
		if *pairs == nil {
			*pairs = map[string]string{}
		}
		(*pairs)[name] = value
		return nil
	})
}

func spiderCommands(a *app) []*cobra.Command {
	return []*cobra.Command{learnCommand(a), repairCommand(a), initCommand(a), checkCommand(a), tryCommand(a)}
}
