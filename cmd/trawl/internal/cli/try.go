package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/saved"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
	"github.com/trawl/trawl/internal/lib/plural"
)

// shownFindings is how many items, and how many requests, try prints without --all.
const shownFindings = 20

func tryCommand(a *app) *cobra.Command {
	var spec jobspec.Spec
	var trial try.Trial
	var run runFlags
	var args map[string]string
	var all bool
	cmd := &cobra.Command{
		Use:   "try SPIDER.yaml [URL | FILE]",
		Short: "Show the items and requests that one page gives",
		Long: `Parse one page, by default the spider's first start, and show its items, its
requests, and the fields and rules that matched nothing. No job is changed.

The response is cached for a day, so that trying again after an edit makes no
request. The exit status is 1 if the page would fail.`,
		Example: `  trawl try shop.yaml shop.example/p/17 --parser product --arg city=Yunxi
  trawl try shop.yaml saved.html --parser product`,
		Args: takesOptional("SPIDER.yaml", "URL"),
		RunE: func(cmd *cobra.Command, given []string) (err error) {
			if spec.Source, err = jobspec.ReadSource(given[0], spec.Vars); err != nil {
				return err
			}
			if err := a.readTrial(&trial, given[1:], args); err != nil {
				return err
			}
			logger, closeLog, err := run.log.open(a.screen)
			if err != nil {
				return err
			}
			defer closeLog()
			run.Logger, run.Getenv = logger, os.LookupEnv
			found, err := try.Run(cmd.Context(), spec, trial, run.Options)
			if err != nil {
				return err
			}
			if a.json {
				err = printJSON(a, found)
			} else {
				err = a.print(describeFindings(found, trial.File, all)...)
			}
			if err == nil && found.Error != "" {
				return exitStatus(exitUnpublished)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&trial.Parser, "parser", "", "read the page with the parser `NAME` (default: its start's, or the first)")
	pairFlag(flags, "arg", "give the parser an arg, as `NAME=TEXT` or NAME:=JSON; repeatable", &args)
	sourceFlags(flags, &spec)
	flags.BoolVar(&trial.Fresh, "fresh", false, "fetch the page again")
	flags.StringVar(&trial.URL, "url", "", "resolve a saved file's links against `URL` (default: the first start)")
	flags.BoolVar(&all, "all", false, fmt.Sprintf("show more than %d items and requests", shownFindings))
	flags.BoolVar(&spec.Render, "render", false, "run the page's scripts in headless Chromium")
	flags.StringVar(&spec.WaitFor, "wait-for", "", "render, and read the page once the CSS `SELECTOR` matches")
	scrollFlags(flags, &spec)
	requestFlags(flags, &spec)
	networkFlags(flags, &run.Network)
	browserFlag(flags, &run.Browser)
	run.log.register(flags)
	return a.withJSONFlag(cmd)
}

func (a *app) readTrial(t *try.Trial, target []string, args map[string]string) error {
	store := a.store
	if strings.Contains(store, "://") {
		store = defaultStore
	}
	t.Cache = try.Folder(filepath.Join(filepath.Dir(store), "trawl-tried"))
	t.Args = map[string]json.RawMessage{}
	for name, text := range args {
		name, isJSON := strings.CutSuffix(name, ":")
		t.Args[name] = json.RawMessage(text)
		if !isJSON {
			t.Args[name], _ = json.Marshal(text) // any string can be written
		} else if !json.Valid(t.Args[name]) {
			return invalid.Errorf("the value of --arg %s:= is not JSON", name)
		}
	}
	if len(target) == 0 {
		return nil
	}
	if path, isFile := saved.Path(target[0]); isFile {
		t.File = path
	} else {
		t.URL = target[0]
	}
	return nil
}

func describeFindings(f *try.Findings, file string, all bool) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, clean(fmt.Sprintf(format, args...))) }
	shown := func(n int, noun string) int {
		add("")
		if all || n <= shownFindings {
			add("%s", plural.Of(n, noun))
			return n
		}
		add("%s; the first %d (see --all)", plural.Of(n, noun), shownFindings)
		return shownFindings
	}
	if file != "" {
		add("%s: %s, read by parser %s as if from %s", file, f.ContentType, f.Parser, f.URL)
	} else {
		add("%s: %d %s, read by parser %s", f.URL, f.Status, f.ContentType, f.Parser)
	}
	if f.Partial != "" {
		add("The page is only partly read: %s.", f.Partial)
	}
	if f.Reused {
		add("This response is from %s ago; --fresh fetches it again.", formatDuration(time.Since(f.FetchedAt)))
	}
	for _, item := range f.Items[:shown(len(f.Items), "item")] {
		data := bytes.NewBuffer(item.Data)
		if len(item.Data) > 100 {
			data = new(bytes.Buffer)
			_ = json.Indent(data, item.Data, "  ", "  ") // a parser's data is JSON
		}
		lines = append(lines, cleanLines("  "+clean(item.Type)+" "+data.String()))
	}
	if f.LaterPage {
		add("  This page continues an earlier one, which gives the item.")
	}
	for _, r := range f.Requests[:shown(len(f.Requests), "request")] {
		text := strings.TrimSpace(r.Method+" "+r.URL+" "+r.Body) + " -> " + strings.TrimSpace(r.Parser+" "+string(r.Args))
		for _, name := range r.Actions {
			text += "; " + name
		}
		if r.Skip != "" {
			text += " (skipped: " + r.Skip + ")"
		}
		add("  %s", text)
	}
	if len(f.Linked) > 0 {
		for _, page := range f.Linked[:shown(len(f.Linked), "linked page")] {
			add("  %s", strings.TrimSuffix(page.URL+" "+page.State+": "+page.Reason, ": "))
		}
	}
	if len(f.Unmatched) > 0 {
		lines = append(lines, "", "Matched nothing")
	}
	for _, u := range f.Unmatched {
		switch {
		case u.Rule != "":
			add("  rule %s", u.Rule)
		case u.Unreadable > 0:
			add("  field %s, in %d of %d; %d had text that is not of its type", u.Field, u.Misses, u.Tries, u.Unreadable)
			if u.Reason != "" {
				add("    %s", u.Reason)
			}
		default:
			add("  field %s, in %d of %d", u.Field, u.Misses, u.Tries)
		}
	}
	if f.Error != "" {
		add("")
		add("The page would fail: %s", f.Error)
	}
	return lines
}
