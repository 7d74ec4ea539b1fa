package service

import (
	"errors"
	"net/http"
	"path/filepath"

	"github.com/trawl/trawl/spider"
)

// Source is where a recipe's parsers come from: a YAML spider or, if there is
// none, bare URLs. It needs no file to make the spider again.
type Source struct {
	Spider  string            `json:"spider,omitempty"` // the text
	File    string            `json:"file,omitempty"`   // what mistakes call it
	Path    string            `json:"path,omitempty"`   // the file's absolute path
	Vars    map[string]string `json:"vars,omitempty"`
	Cookies []*http.Cookie    `json:"cookies,omitempty"` // from its cookies file
	// CookiesPath is the absolute path of that file.
	CookiesPath string `json:"cookies_path,omitempty"`

	// Loaded is what ReadSource found in the file, its outputs included. It is not
	// stored, since those may hold passwords.
	Loaded *spider.Definition `json:"-"`
}

// ReadSource reads a spider's file. Its error is an InputError, which holds
// spider.Mistakes if the file could be read.
func ReadSource(path string, vars map[string]string) (Source, error) {
	def, err := spider.Load(path, spider.Options{Vars: vars})
	if mistakes, ok := errors.AsType[spider.Mistakes](err); ok {
		return Source{}, Invalid("the spider is not valid:\n%w", mistakes)
	} else if err != nil {
		return Source{}, Invalid("reading the spider: %w", err)
	}
	source := Source{Spider: def.Portable, File: path, Vars: def.PortableVars, Cookies: def.Spider.Cookies, Loaded: def}
	source.Path, err = filepath.Abs(path)
	if err == nil && def.CookiesFile != "" {
		source.CookiesPath, err = filepath.Abs(def.CookiesFile)
	}
	return source, err
}

// definition compiles the recipe's spider, whose secrets getenv reads; it may be
// nil. It opens no file and asks for no secret.
func (r *Recipe) definition(getenv func(string) (string, bool)) (*spider.Definition, error) {
	if getenv == nil {
		getenv = func(string) (string, bool) { return "", false }
	}
	def, err := spider.Parse([]byte(r.Spider), spider.Options{File: r.File, Vars: r.Vars, Getenv: getenv, Confined: r.Submitted})
	if err != nil {
		return nil, InputError{err}
	}
	if len(r.Cookies) > 0 {
		def.Spider.Cookies = r.Cookies
	}
	return def, nil
}

// baseSpider returns the spider before the recipe's other settings apply.
func (r *Recipe) baseSpider(opts Options) (*spider.Definition, error) {
	if r.Spider == "" {
		return &spider.Definition{Spider: r.pageSpider()}, nil
	}
	def, err := r.definition(opts.Getenv)
	if err != nil {
		return nil, err
	}
	if err := def.CheckSecrets(); err != nil {
		return nil, InputError{err}
	}
	return def, nil
}
