// Package spider makes a [trawl.Spider] of a YAML file. Loading makes no request,
// and reports all of a file's mistakes at once, each with its place.
// docs/spiders.md describes the format.
package spider

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch/download"
	"github.com/trawl/trawl/remote/program"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// Options say how a spider is read. The zero value is ready.
type Options struct {
	// File is the path of the text given to [Parse]. Mistakes name it, a spider
	// without a name takes its name from it, and its cookies file is found beside it.
	File string
	// Vars override the values of the spider's vars.
	Vars map[string]string
	// Getenv reads the secret behind ${env:NAME}. If it is nil, os.LookupEnv does.
	Getenv func(name string) (string, bool)
	// Confined is for a spider from someone who may not use this machine. Whatever
	// would reach its files, its environment or a shell is then a mistake.
	Confined bool
	// PDF has the parsers read PDFs, as the key "pdf" does.
	PDF bool
}

// Definition is what a spider's file says.
type Definition struct {
	// Spider is ready for the engine. Its name holds the Vars that were given.
	Spider *trawl.Spider

	// Portable is the spider as it may be stored or sent: without comments, without
	// its outputs, which may hold passwords, and without its cookies file. Parsed with
	// PortableVars it gives the same Spider, but for the Cookies.
	Portable     string
	PortableVars map[string]string
	// ForParsing is Portable without the headers and the login, for a process that only parses.
	ForParsing string
	// LocalOnly says that its parsers must run in the process that crawls: only that one
	// knows the secrets to mask, may run the Programs, and can fetch the pages of from and next.
	LocalOnly bool

	// The engine does not act on the rest; the program that runs it does.

	Schedule      *Schedule // nil if there is none
	After         string    // a shell command for when a run is published
	Changes, Hold bool      // as in the engine's Config
	Stream        bool      // likewise: the file says "hold: false"
	Archive       string    // a folder for WARC files
	Keyless       []string  // the types of item that have no key, and so no lasting id

	// Programs has the command of each parser that has one. Such a parser fails its pages
	// until [Definition.OpenPrograms] has been called.
	Programs map[string]program.Command

	// Rendering has, for each parser that a follow rule renders pages for, a request with that
	// rule's settings for the browser. It leaves out a rule that fills in values from its page.
	Rendering map[string]trawl.Request

	ItemTypes      []string // that its rules name
	Columns        []string // the args that the first parser declares, which a start list must have
	CookiesFile    string   // the path that the cookies were read from, or ""
	BaseName       string   // the spider's name without its Vars
	NamedAfterFile bool     // it has no name key

	outputs []template
	folders []string // for downloads
	vault   *vault

	programSteps map[string]*programStep
}

// Schedule says when a server runs a spider.
type Schedule struct {
	Cron     string `json:"cron"`               // five fields, or a word such as @daily
	Timezone string `json:"timezone,omitempty"` // an IANA name; the server's own if empty
	OnStart  bool   `json:"on_start,omitempty"` // also when the server starts
}

// Outputs returns the destinations that the file names, with their secrets.
func (d *Definition) Outputs() ([]string, error) {
	var all []string
	for _, t := range d.outputs {
		destination, err := d.vault.destination(t)
		if err != nil {
			return nil, err
		}
		all = append(all, destination)
	}
	return all, nil
}

// CheckSecrets names the secrets that requests need and that are not set. A
// request that needs one fails.
func (d *Definition) CheckSecrets() error { return d.vault.check() }

// CheckFolders makes the folders for downloads, and names one that cannot be written.
func (d *Definition) CheckFolders() error {
	for _, folder := range d.folders {
		if err := download.Check(folder); err != nil {
			return err
		}
	}
	return nil
}

// Mask returns text with a placeholder, such as ${env:NAME}, in place of each secret that it holds.
func (d *Definition) Mask(text string) string {
	text, _ = d.vault.mask(text)
	return text
}

// Mistake is something wrong in a spider. Line and Column count from 1.
type Mistake struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// Mistakes is the error for a bad spider, in the order of its file.
type Mistakes []Mistake

// Error gives a line for each, as FILE:LINE:COLUMN: message.
func (all Mistakes) Error() string {
	lines := make([]string, len(all))
	for i, m := range all {
		lines[i] = fmt.Sprintf("%s:%d:%d: %s", cmp.Or(m.File, "spider"), m.Line, m.Column, m.Message)
	}
	return strings.Join(lines, "\n")
}

// Load reads the spider in a file. If the file can be read but the spider is bad,
// the error is [Mistakes].
func Load(path string, opts Options) (*Definition, error) {
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	opts.File = path
	return Parse(text, opts)
}

// readFile reads enough of a file to tell whether it is too large.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, yamltree.MaxSize+1))
}

// Parse reads a spider from its text. Any error is [Mistakes].
func Parse(text []byte, opts Options) (*Definition, error) {
	c := newCompiler(opts)
	var def *Definition
	var problem *yamltree.Problem
	if c.file, problem = yamltree.Decode(text); problem != nil {
		c.problems = append(c.problems, *problem)
	} else if c.root, c.problems = yamltree.Parse(c.file); c.root != nil {
		def = c.definition()
	}
	if len(c.problems) == 0 {
		return def, nil
	}
	slices.SortFunc(c.problems, func(a, b yamltree.Problem) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(a.Message, b.Message))
	})
	var all Mistakes
	for _, p := range slices.Compact(c.problems) { // an alias repeats its anchor's
		all = append(all, Mistake{opts.File, p.Line, p.Column, p.Message})
	}
	return nil, all
}

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of a spider's file, for editors.
func Schema() string { return schema }
