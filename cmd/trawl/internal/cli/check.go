package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/spider"
)

// checkResult is what check says of one file.
type checkResult struct {
	File     string          `json:"file"`
	OK       bool            `json:"ok"`
	Mistakes spider.Mistakes `json:"mistakes"`
}

func checkCommand(a *app) *cobra.Command {
	var given jobspec.Spec
	var schema bool
	cmd := &cobra.Command{
		Use:   "check SPIDER.yaml...",
		Short: "Check a spider for errors, without making a request",
		Long:  "Report every error in each spider, as FILE:LINE:COLUMN. The exit status is 2 if there is one.",
		RunE: func(_ *cobra.Command, paths []string) error {
			if schema {
				_, err := a.stdout.WriteString(spider.Schema())
				return err
			}
			if len(paths) == 0 {
				return invalid.Errorf("give a spider to check, as in 'trawl check shop.yaml'")
			}
			var status error
			for _, path := range paths {
				v := a.check(path, given.Vars)
				if err := a.printCheckResult(v); err != nil {
					return err
				}
				if !v.OK {
					status = exitStatus(exitUsage)
				}
			}
			return status
		},
	}
	sourceFlags(cmd.Flags(), &given)
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of spiders, for an editor")
	return a.withJSONFlag(cmd)
}

func (a *app) check(path string, vars map[string]string) checkResult {
	def, err := spider.Load(path, spider.Options{Vars: vars})
	if mistakes, ok := errors.AsType[spider.Mistakes](err); ok {
		return checkResult{path, false, mistakes}
	} else if err != nil {
		return checkResult{path, false, spider.Mistakes{{File: path, Line: 1, Column: 1, Message: err.Error()}}}
	}
	// The file is still valid: it may be checked on a machine without its secrets or programs.
	_, err = def.Outputs()
	if missing := errors.Join(def.CheckSecrets(), def.CheckPrograms(), err); missing != nil {
		a.screen.printf("%s: note: %s", clean(path), cleanLines(missing.Error()))
	}
	return checkResult{path, true, spider.Mistakes{}}
}

func (a *app) printCheckResult(v checkResult) error {
	switch {
	case a.json:
		return printJSON(a, v)
	case v.OK:
		return a.print(clean(v.File) + ": ok")
	}
	var lines []string
	for i := range v.Mistakes {
		lines = append(lines, clean(v.Mistakes[i:i+1].Error()))
	}
	return a.print(lines...)
}
