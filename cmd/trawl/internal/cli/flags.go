package cli

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/service"
	"github.com/trawl/trawl/internal/limits/quantity"
)

// A flag that is not given leaves its field at zero, so that the spider's own
// setting, or else the engine's default, shows through.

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

func atLeast(least int) func(string) (int, error) { return quantity.AtLeast(least) }

func positiveDuration(s string) (time.Duration, error) { return quantity.PositiveDuration(s) }

// scopeFlags are the flags that decide which pages a run has.
func scopeFlags(flags *pflag.FlagSet, r *service.Recipe) {
	flags.StringVar(&r.Scope.Mode, "scope", "", "the `SCOPE` of links to follow: host, domain, prefix or any (default host)")
	flags.StringArrayVar(&r.Scope.Include, "include", nil, "follow only URLs that match `RE`; repeatable")
	flags.StringArrayVar(&r.Scope.Exclude, "exclude", nil, "follow no URL that matches `RE`; repeatable")
	value(flags, "depth", "go at most `N` links from a start URL", atLeast(0), func(n int) { r.Limits.Depth = &n })
}

// limitFlags are the limits that may change while a run is unfinished.
func limitFlags(flags *pflag.FlagSet, l *trawl.Limits) {
	value(flags, "max-pages", "try `N` pages, then end", atLeast(1), func(n int) { l.MaxPages = int64(n) })
	value(flags, "max-time", "end after the time `D`", positiveDuration, func(d time.Duration) { l.MaxTime = d })
	value(flags, "concurrency", "have at most `N` requests in flight (default 64)", atLeast(1), func(n int) { l.Concurrency = n })
	value(flags, "per-host", "have at most `N` requests in flight to one host (default 2)", atLeast(1), func(n int) { l.PerHost = n })
	value(flags, "delay", "start requests to one host at least the time `D` apart; 0 for no delay (default 250ms)", quantity.Duration, func(d time.Duration) { l.Delay = &d })
	value(flags, "timeout", "allow the time `D` for a whole response (default 30s)", positiveDuration, func(d time.Duration) { l.Timeout = d })
	value(flags, "retries", "try `N` more times after a network error, 408, 429 or 5xx (default 3)", atLeast(0), func(n int) { l.Retries = &n })
	value(flags, "max-outage", "wait up to the time `D` for a host that goes down; 0 for no wait (default 10m)", quantity.Duration, func(d time.Duration) { l.MaxOutage = &d })
	value(flags, "max-body", "fail a page whose decoded body is over `SIZE` (default 32MiB)", quantity.Size, func(n int64) { l.MaxBody = n })
	value(flags, "max-failed", "do not publish if more than 10 pages and this `SHARE` of them failed (default 10%)", quantity.Share, func(f float64) { l.MaxFailed = &f })
	value(flags, "max-drop", "do not publish if the count of an item type fell by more than this `SHARE` (default 50%, or 10% if something may be hiding items)", quantity.Share, func(f float64) { l.MaxDrop = &f })
}

// requestFlags are the flags that say how requests look.
func requestFlags(flags *pflag.FlagSet, r *service.Recipe) {
	flags.FuncP("header", "H", "send the header `'K: V'` to the start URLs' hosts; repeatable", func(s string) error {
		name, value, ok := strings.Cut(s, ":")
		if !ok {
			return errors.New("write it as 'Name: value'")
		}
		if r.Header == nil {
			r.Header = http.Header{}
		}
		r.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		return nil
	})
	flags.StringVar(&r.UserAgent, "user-agent", "", "identify as `TEXT` (default trawl/"+trawl.Version+")")
	flags.BoolVar(&r.IgnoreRobots, "ignore-robots", false, "disregard robots.txt, Crawl-delay and nofollow")
}

func outputFlag(flags *pflag.FlagSet, outputs *[]string, otherwise string) {
	flags.StringArrayVarP(outputs, "output", "o", nil, "deliver items to `DEST`: a .jsonl, .json, .csv, .parquet or .db file, or the URL of a database or service; repeatable (default "+otherwise+")")
}
