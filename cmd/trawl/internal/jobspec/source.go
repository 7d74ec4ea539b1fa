package jobspec

import (
	"errors"
	"net/http"
	"path/filepath"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/spider"
)

// Source is where a spec's parsers come from: a YAML spider or, if there is
// none, bare URLs. It needs no file to make the spider again.
type Source struct {
	Spider  string            `json:"spider,omitempty"` // the text
	File    string            `json:"file,omitempty"`   // its name in error messages
	Path    string            `json:"path,omitempty"`   // the file's absolute path
	Vars    map[string]string `json:"vars,omitempty"`
	Cookies []*http.Cookie    `json:"cookies,omitempty"` // from its cookies file
	// CookiesPath is the absolute path of that file.
	CookiesPath string `json:"cookies_path,omitempty"`

	// ProgramsDigest identifies the code of its parsers' programs.
	ProgramsDigest string `json:"programs_digest,omitempty"`

	// Loaded is what ReadSource found in the file, its outputs included. It is not
	// stored, since those may hold passwords.
	Loaded *spider.Definition `json:"-"`
	// programFile, if set, is a local spider that has the programs in place of Loaded.
	programFile *spider.Definition
}

// ReadSource reads a spider's file. Its error is an invalid.InputError, which holds
// spider.Mistakes if the file could be read.
func ReadSource(path string, vars map[string]string) (Source, error) {
	def, err := spider.Load(path, spider.Options{Vars: vars})
	if mistakes, ok := errors.AsType[spider.Mistakes](err); ok {
		return Source{}, invalid.Errorf("the spider is not valid:\n%w", mistakes)
	} else if err != nil {
		return Source{}, invalid.Errorf("reading the spider: %w", err)
	}
	source := Source{Spider: def.Portable, File: path, Vars: def.PortableVars, Cookies: def.Spider.Cookies, Loaded: def}
	source.ProgramsDigest = def.ProgramsDigest()
	source.Path, err = filepath.Abs(path)
	if err == nil && def.CookiesFile != "" {
		source.CookiesPath, err = filepath.Abs(def.CookiesFile)
	}
	return source, err
}

// Definition compiles the spec's spider. getenv reads its secrets and may be nil.
// It opens no file, and a missing secret is not an error.
func (spec *Spec) Definition(getenv func(string) (string, bool)) (*spider.Definition, error) {
	if getenv == nil {
		getenv = func(string) (string, bool) { return "", false }
	}
	def, err := spider.Parse([]byte(spec.Spider), spider.Options{File: spec.File, Vars: spec.Vars, Getenv: getenv, Confined: spec.Submitted, PDF: spec.PDF})
	if err != nil {
		return nil, invalid.Input(err)
	}
	if len(spec.Cookies) > 0 {
		def.Spider.Cookies = spec.Cookies
	}
	return def, nil
}

// baseSpider returns the spider before the spec's other settings apply.
func (spec *Spec) baseSpider(opts Options) (*spider.Definition, error) {
	if spec.Spider == "" {
		return &spider.Definition{Spider: spec.pageSpider()}, nil
	}
	def, err := spec.Definition(opts.Getenv)
	if err != nil {
		return nil, err
	}
	if err := def.CheckSecrets(); err != nil {
		return nil, invalid.Input(err)
	}
	def.Spider.Revision += spec.ProgramsDigest
	return def, nil
}
