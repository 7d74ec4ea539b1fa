package cli

import (
	"strings"

	"github.com/trawl/trawl/internal/lib/jsonl"
)

// printJSON prints each value as a line of JSON.
func printJSON[T any](a *app, values ...T) error {
	lines, err := jsonl.Append(nil, values...)
	if err == nil {
		_, err = a.stdout.Write(lines)
	}
	return err
}

// print prints lines to standard output. The caller cleans any text that is not ours.
func (a *app) print(lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := a.stdout.WriteString(strings.Join(lines, "\n") + "\n")
	return err
}
