package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/sample"
	"github.com/trawl/trawl/internal/learn"
)

// learnFlags are the settings of one "trawl learn".
type learnFlags struct {
	input  learnInput
	spec   jobspec.Spec
	run    runFlags
	output string
	force  bool
	all    bool
}

func learnCommand(a *app) *cobra.Command {
	var f learnFlags
	cmd := &cobra.Command{
		Use:   "learn [START_URL | FILE]",
		Short: "Write a spider from an example of what you want",
		Long: fmt.Sprintf(`Write a spider from the values of one item, or more. trawl finds the rows, the
links to detail pages, the next page and a rule for each field. It checks them on
up to %d pages (see --max-pages), and shows what they extract. Without an
example, it proposes fields.

Give values as they should be in the output: $19.99 is a text, 19.99 a number.

Exit status: 0 every field reproduces its examples; 1 a page could not be fetched;
2 bad usage; 3 some fields were left out.`, learn.DefaultMaxPages),
		Example: `  trawl learn shop.example/list --example name="Green tea" --example price=31 -o shop.yaml
  trawl learn shop.example --examples items.csv -o shop.yaml
  trawl learn --examples items.jsonl --urls more.txt -o shop.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("unexpected argument %q; put quotes round a value that has spaces", args[1])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.input.start = strings.Join(args, "")
			return a.learn(cmd.Context(), &f)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.input.values, "example", nil, "a value on the start page, as `FIELD=VALUE` or FIELD:=JSON; repeatable")
	flags.StringArrayVar(&f.input.exampleFiles, "examples", nil, "read examples from `FILE`, JSON Lines or CSV, each with a url; - for standard input")
	flags.StringArrayVar(&f.input.urlFiles, "urls", nil, "also check the rules on the pages listed in `FILE`; - for standard input")
	flags.StringVarP(&f.output, "output", "o", "", "write the spider to `SPIDER.yaml` (default: standard output)")
	flags.BoolVar(&f.force, "force", false, "overwrite that file if it exists")
	flags.StringVar(&f.input.itemType, "type", "", "the items' type `NAME` (default item)")
	flags.StringVar(&f.input.savedFrom, "url", "", "the `URL` that the start FILE was saved from")
	flags.BoolVar(&f.all, "all", false, fmt.Sprintf("show more than %d items", shownItems))
	flags.BoolVar(&f.spec.Render, "render", false, "run the pages' scripts in headless Chromium")
	flags.StringVar(&f.spec.WaitFor, "wait-for", "", "render, and read a page once the CSS `SELECTOR` matches")
	scopeFlags(flags, &f.spec)
	limitFlags(flags, &f.spec.Limits)
	flags.Lookup("max-pages").Usage = fmt.Sprintf("fetch at most `N` pages, or those that you name if they are more (default %d)", learn.DefaultMaxPages)
	requestFlags(flags, &f.spec)
	networkFlags(flags, &f.run.Network)
	browserFlag(flags, &f.run.Browser)
	f.run.log.register(flags)
	return a.withJSONFlag(cmd)
}

func (a *app) learn(ctx context.Context, f *learnFlags) error {
	if err := a.checkLearnWrites(f); err != nil {
		return err
	}
	logger, closeLog, err := f.run.log.open(a.screen)
	if err != nil {
		return err
	}
	defer closeLog()
	f.run.Logger = logger

	var spider trawl.Spider
	f.spec.Override(&spider)
	f.input.spider = &spider
	req, err := f.input.request()
	if err != nil {
		return err
	}
	req.MaxPages = int(f.spec.Limits.MaxPages)
	req.Settings.Render, req.Settings.WaitFor = f.spec.Render, f.spec.WaitFor
	req.Settings.UserAgent, req.Settings.IgnoreRobots, req.Settings.Scope = f.spec.UserAgent, f.spec.IgnoreRobots, f.spec.Scope

	sampler, err := sample.Open(&spider, f.run.Options)
	if err != nil {
		return err
	}
	defer sampler.Close()
	f.input.source.Network = sampler
	result, err := learn.Learn(ctx, &f.input.source, req)
	if errors.Is(err, learn.ErrInvalid) {
		return invalid.Input(err)
	} else if err != nil {
		return err
	}
	if f.output != "" && result.Spider != "" {
		if err := writeSpider(f.output, result.Spider, f.force); err != nil {
			return err
		}
	}
	if err := a.printLearned(result, req, f); err != nil {
		return err
	}
	if len(result.Failures) > 0 || result.Spider == "" {
		return exitStatus(exitIncomplete)
	}
	return nil
}

// checkLearnWrites refuses, before any request, to write over a file that should stay.
func (a *app) checkLearnWrites(f *learnFlags) error {
	if f.output == "-" {
		f.output = ""
	}
	p := jobspec.Protection{}.With(jobspec.ProtectedFile{Role: "the spider", Path: f.output})
	for _, path := range append(f.input.exampleFiles, f.input.urlFiles...) {
		p = p.With(jobspec.ProtectedFile{Role: "an input", Path: path})
	}
	if err := a.checkWrites(p, f.run.log.file, nil); err != nil || f.output == "" {
		return err
	}
	if ext := strings.ToLower(filepath.Ext(f.output)); ext != ".yaml" && ext != ".yml" {
		return invalid.Errorf("-o names the spider to write, so it must end in .yaml; 'trawl crawl' then writes the items")
	}
	if _, err := os.Lstat(f.output); err == nil && !f.force {
		return invalid.Errorf("%s already exists; give another name, or add --force to overwrite it", f.output)
	}
	return nil
}

func writeSpider(path, text string, overwrite bool) error {
	if _, err := os.Stat(path); err == nil && overwrite {
		return os.WriteFile(path, []byte(text), 0o666)
	}
	return writeNew(path, text)
}
