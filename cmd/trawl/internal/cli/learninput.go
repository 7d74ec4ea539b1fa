package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/examples"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/saved"
	"github.com/trawl/trawl/cmd/trawl/internal/startlist"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/web/weburl"
)

// maxListed is how many of the pages in --urls are considered.
const maxListed = 1000

// learnInput turns the arguments of "trawl learn" into a request.
type learnInput struct {
	start, savedFrom, itemType     string
	values, exampleFiles, urlFiles []string

	spider *trawl.Spider // gets the passwords in URLs
	source saved.Source  // gets the saved pages
}

func (in *learnInput) request() (req learn.Request, err error) {
	req.Type = in.itemType
	if err := in.readStart(&req); err != nil {
		return req, err
	}
	if req.Examples, err = examples.FromFlags(in.values); err != nil {
		return req, invalid.Input(err)
	}
	for _, path := range in.exampleFiles {
		if err := readInput(path, func(r io.Reader) error { return in.readExamples(r, path, &req) }); err != nil {
			return req, err
		}
	}
	for _, path := range in.urlFiles {
		if err := readInput(path, func(r io.Reader) error { return in.readURLs(r, path, &req) }); err != nil {
			return req, err
		}
	}
	return req, nil
}

// readInput reads a file, or standard input for "-", and names it in an error.
func readInput(path string, read func(io.Reader) error) error {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return invalid.Input(err)
		}
		defer file.Close()
	}
	if err := read(file); err != nil {
		return invalid.Errorf("%s: %w", path, err)
	}
	return nil
}

func (in *learnInput) readStart(req *learn.Request) (err error) {
	path, isFile := saved.Path(in.start)
	switch {
	case in.savedFrom != "" && !isFile:
		return invalid.Errorf("--url says where a saved FILE came from; give the file too")
	case in.start == "":
		return nil
	case !isFile:
		req.Start, err = in.url(in.start)
		return err
	case in.savedFrom != "":
		if req.Start, err = in.url(in.savedFrom); err != nil {
			return err
		}
	}
	req.Settings.NoStart = req.Start == ""
	req.Start, err = in.source.Add(path, req.Start, in.spider.Limits.MaxBody)
	return err
}

// url reads a URL as people type it. Its password is used for sampling, and is not in the result.
func (in *learnInput) url(typed string) (string, error) {
	u, err := weburl.Typed(typed)
	if err != nil {
		return "", invalid.Input(redact.Error(fmt.Errorf("%q is neither a file nor a URL: %w", typed, err), typed))
	}
	return u.Anonymous().String(), jobspec.AddPassword(in.spider, u)
}

// savedPath returns the file that an entry of a list names: beside the list, or else from the working folder.
func savedPath(entry, list string) (string, bool) {
	if beside := filepath.Join(filepath.Dir(list), entry); !filepath.IsAbs(entry) {
		if info, err := os.Stat(beside); err == nil && !info.IsDir() {
			return beside, true
		}
	}
	return saved.Path(entry)
}

func (in *learnInput) readExamples(r io.Reader, list string, req *learn.Request) error {
	all, err := examples.Read(r)
	if err != nil {
		return err
	}
	for _, e := range all {
		path, isFile := savedPath(e.URL, list)
		_, missing := os.Stat(path)
		switch {
		case e.URL == "":
		case isFile && missing != nil && req.Start != "" && !req.Settings.NoStart: // such as /products/1
			e.URL, err = (&trawl.Response{URL: req.Start}).Resolve(e.URL)
		case isFile:
			e.URL, err = in.source.Add(path, "", in.spider.Limits.MaxBody)
		case !strings.Contains(e.URL, "://") && startlist.CheckURL(e.URL) != nil:
			err = redact.Error(fmt.Errorf("the url %q is neither a file nor a URL", e.URL), e.URL)
		default:
			e.URL, err = in.url(e.URL)
		}
		if err != nil {
			return err
		}
		req.Examples = append(req.Examples, e)
	}
	return nil
}

// readURLs reads a start list, or a list of saved files.
func (in *learnInput) readURLs(r io.Reader, list string, req *learn.Request) error {
	const maxSize = 8 << 20
	text, err := io.ReadAll(io.LimitReader(r, maxSize))
	if err != nil {
		return err
	}
	if len(text) == maxSize {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	first, _, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	if _, isFile := savedPath(strings.TrimSpace(first), list); isFile {
		return in.readPaths(string(text), list, req)
	}
	for start, err := range startlist.Read(bytes.NewReader(text)) {
		if err != nil {
			return err
		}
		if start.Fault != nil {
			return fmt.Errorf("line %d: %q: %w", start.Line, start.Text, start.Fault)
		}
		if req.URLs = append(req.URLs, start.URL.String()); len(req.URLs) >= maxListed {
			break
		}
	}
	return nil
}

func (in *learnInput) readPaths(text, list string, req *learn.Request) error {
	const maxFiles = 4 * learn.DefaultMaxPages
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || len(req.URLs) >= maxFiles {
			continue
		}
		path, _ := savedPath(line, list)
		url, err := in.source.Add(path, "", in.spider.Limits.MaxBody)
		if err != nil {
			return err
		}
		req.URLs = append(req.URLs, url)
	}
	return nil
}
