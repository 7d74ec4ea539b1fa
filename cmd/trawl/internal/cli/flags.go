package cli

import (
	"errors"
	"net/http"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/internal/limits"
)

// A flag that is not given leaves its field at zero, so that the spider's own
// setting or the engine's default applies.

// value defines a flag that is read by parse and stored by set.
func value[T any](flags *pflag.FlagSet, name, usage string, parse func(string) (T, error), set func(T)) {
	flags.Func(name, usage, func(s string) error {
		v, err := parse(strings.TrimSpace(s))
		if err == nil {
			set(v)
		}
		return err
	})
}

// scopeFlags are the flags that decide which pages a run has.
func scopeFlags(flags *pflag.FlagSet, spec *jobspec.Spec) {
	flags.StringVar(&spec.Scope.Mode, "scope", "", "the `SCOPE` of links to follow: host, domain, prefix or any (default host)")
	flags.StringArrayVar(&spec.Scope.Include, "include", nil, "follow only URLs that match `RE`; repeatable")
	flags.StringArrayVar(&spec.Scope.Exclude, "exclude", nil, "do not follow URLs that match `RE`; repeatable")
	for _, limit := range limits.All() {
		if limit.Fixed {
			limitFlag(flags, limit, &spec.Limits)
		}
	}
}

// limitFlags are the limits that may change while a run is unfinished.
func limitFlags(flags *pflag.FlagSet, l *trawl.Limits) {
	for _, limit := range limits.All() {
		if !limit.Fixed {
			limitFlag(flags, limit, l)
		}
	}
}

func limitFlag(flags *pflag.FlagSet, limit limits.Limit, l *trawl.Limits) {
	help := limit.Help
	if limit.Default != "" {
		help += " (default " + limit.Default + ")"
	}
	flags.Func(limit.Flag(), help, func(text string) error { return limit.Set(l, text) })
}

// requestFlags are the flags that say how requests look.
func requestFlags(flags *pflag.FlagSet, spec *jobspec.Spec) {
	flags.FuncP("header", "H", "send the header `'K: V'` to the start URLs' hosts; repeatable", func(s string) error {
		name, value, ok := strings.Cut(s, ":")
		if !ok {
			return errors.New("write it as 'Name: value'")
		}
		if spec.Header == nil {
			spec.Header = http.Header{}
		}
		spec.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		return nil
	})
	flags.StringVar(&spec.UserAgent, "user-agent", "", "identify as `TEXT` (default trawl/"+trawl.Version+")")
	flags.BoolVar(&spec.IgnoreRobots, "ignore-robots", false, "ignore robots.txt, Crawl-delay and nofollow")
}

func outputFlag(flags *pflag.FlagSet, outputs *[]string, otherwise string) {
	flags.StringArrayVarP(outputs, "output", "o", nil, "deliver items to `DEST`: a .jsonl, .json, .csv, .parquet or .db file, or the URL of a database or service; repeatable (default "+otherwise+")")
}
