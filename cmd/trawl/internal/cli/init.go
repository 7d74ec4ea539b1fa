package cli

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/web/weburl"
)

//go:embed init.yaml
var firstSpider string

func initCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "init NAME [URL]",
		Short:   "Create NAME.yaml, a commented starter spider",
		Example: "  trawl init shop https://shop.example",
		Args:    takesOptional("NAME", "URL"),
		RunE: func(_ *cobra.Command, args []string) error {
			path := args[0]
			if ext := strings.ToLower(filepath.Ext(path)); ext != ".yaml" && ext != ".yml" {
				path += ".yaml"
			}
			if strings.Contains(path, "://") || strings.HasPrefix(filepath.Base(path), ".") {
				return invalid.Errorf("give the spider a name first, as in 'trawl init shop https://shop.example'")
			}
			site, err := weburl.Typed(append(args, "https://example.com")[1])
			if err != nil {
				return invalid.Errorf("the URL: %w", err)
			}
			quoted := strconv.Quote(strings.ReplaceAll(site.Anonymous().String(), "${", "$${"))
			text := strings.NewReplacer("@FILE@", clean(shellQuote(filepath.Base(path))), "@SITE@", quoted).Replace(firstSpider)
			if err := writeNew(path, text); err != nil {
				return err
			}
			return a.print("Wrote "+clean(path)+". Try it on a page:",
				clean("  trawl try "+shellQuote(path)+" "+shellQuote(site.Anonymous().String())))
		},
	}
}

func writeNew(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return invalid.Errorf("%s already exists; give another name", path)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// takesOptional is takes for one argument that must be there and one that may.
func takesOptional(first, second string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 {
			return takes(first)(cmd, args)
		}
		return takes(first, second)(cmd, args)
	}
}
