package cli

import (
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/fetch/browser"
	"github.com/trawl/trawl/internal/limits/quantity"
)

// contentFlags are the flags that say how pages are fetched and read.
func contentFlags(flags *pflag.FlagSet, spec *jobspec.Spec) {
	flags.BoolVar(&spec.Markdown, "markdown", false, "add each page's main content to its item, as Markdown")
	flags.BoolVar(&spec.WholePage, "whole-page", false, "like --markdown, but keep all visible text, with menus and comments")
	flags.BoolVar(&spec.PDF, "pdf", false, "download PDFs too, and add their text and metadata to their items")
	flags.BoolVar(&spec.Render, "render", false, "run each page's scripts in headless Chromium before reading it")
	flags.StringVar(&spec.WaitFor, "wait-for", "", "render, and read each page once the CSS `SELECTOR` matches")
	scrollFlags(flags, spec)
}

func scrollFlags(flags *pflag.FlagSet, spec *jobspec.Spec) {
	flags.BoolVar(&spec.Scroll, "scroll", false, "render, and scroll each page until nothing more loads")
	value(flags, "max-scrolls", "scroll, and let one page load more at most `N` times (default 100)", quantity.AtLeast(1), func(n int) { spec.MaxScrolls = n })
}

// browserFlags belong to the process that renders.
func browserFlags(flags *pflag.FlagSet, cfg *browser.Config) {
	browserFlag(flags, cfg)
	value(flags, "tabs", "render at most `N` pages at once (default: twice the cores, up to 16)", quantity.AtLeast(1), func(n int) { cfg.Tabs = n })
}

func browserFlag(flags *pflag.FlagSet, cfg *browser.Config) {
	flags.StringVar(&cfg.Path, "browser", "", "render with the Chromium or Chrome at `PATH` (default: the one installed)")
}
