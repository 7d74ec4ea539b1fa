package filesink

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/lib/filename"
	"github.com/trawl/trawl/sink/internal/table"
)

// devices are the names that Windows keeps for itself, with any extension.
var devices = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// newTypeNames makes types, which may be crawled text, into parts of a path.
func newTypeNames() *table.Names {
	return table.NewNames(table.Naming{MaxBytes: 100, Barred: devices, Allows: func(r rune) bool {
		return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || strings.ContainsRune("-_. ", r)
	}})
}

// names says where a run's files go.
type names struct {
	root      string // the deepest folder that is the same for all types
	stem      string // the rest of the path, up to the extension
	extension string
}

func newNames(path, extension string) names {
	fixed, _, _ := strings.Cut(path, filename.Type)
	root, _ := filepath.Split(fixed)
	dot := len(path) - len(extension)
	return names{root, path[len(root):dot], path[dot:]}
}

func (n names) byType() bool { return strings.Contains(n.stem, filename.Type) }

// local returns a file's path from the root. Part 0 is a file that is not split.
func (n names) local(typeName string, part int) string {
	stem := strings.ReplaceAll(n.stem, filename.Type, typeName)
	if part > 0 {
		stem += fmt.Sprintf("-%05d", part)
	}
	return stem + n.extension
}

func (n names) path(typeName string, part int) string { return n.root + n.local(typeName, part) }

// flat is the name that the sink's own files in the root are named after.
func (n names) flat() string {
	return strings.ReplaceAll(n.stem, string(filepath.Separator), "_") + n.extension
}

func (n names) spool() string    { return n.root + n.flat() + ".partial" }
func (n names) manifest() string { return n.root + "." + n.flat() + ".files" }
func (n names) stage() string    { return n.root + "." + n.flat() + ".staging" }

func (n names) staging(i int) string { return filepath.Join(n.stage(), strconv.Itoa(i)) }
