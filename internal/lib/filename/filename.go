// Package filename reads a destination that is a file: its placeholders, and the
// options that may follow it.
package filename

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
)

// Type stands for an item's type.
const Type = "{type}"

var (
	placeholder = regexp.MustCompile(`\{\w+\}`)
	// withOptions wants an extension before the ?, which a name may hold elsewhere.
	withOptions = regexp.MustCompile(`^(.*\.\w+)\?([^/\\]*)$`)
)

// Cut splits items.csv?split=1GB into the path and its options.
func Cut(destination string) (path string, options *address.Options) {
	if m := withOptions.FindStringSubmatch(destination); m != nil {
		return m[1], address.ParseOptions(m[2])
	}
	return destination, address.ParseOptions("")
}

// Abs checks the placeholders in a path, and makes it absolute. It expands ~/,
// which no shell has done for a quoted path or one in a spider.
func Abs(path string) (string, error) {
	for _, name := range placeholder.FindAllString(path, -1) {
		if name != Type && name != "{date}" && name != "{run}" {
			return "", address.Invalid("unknown placeholder %s; a name may hold {type}, {date} and {run}", name)
		}
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	return filepath.Abs(path)
}

// ForRun fills in {date} and {run}. The date is that of the run's start, so a
// run that is continued after midnight finds its files.
func ForRun(path string, d trawl.Delivery) string {
	return strings.NewReplacer("{date}", d.Started.Local().Format(time.DateOnly), "{run}", strconv.Itoa(d.Run)).Replace(path)
}
