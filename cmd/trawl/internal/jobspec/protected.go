package jobspec

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/lib/filename"
)

// ProtectedFile is a file that a command needs, and that no output may replace.
type ProtectedFile struct {
	Role string // such as "the start list"
	Path string
	Info fs.FileInfo // for a file whose path is unknown, such as standard input
}

// is reports whether a path leads to the file, through any links. Neither need exist.
func (f ProtectedFile) is(path string) bool {
	info := f.Info
	if info == nil {
		info, _ = os.Stat(f.Path) // if there is none, the paths decide
	}
	if other, err := os.Stat(path); err == nil && info != nil {
		return info.Mode().IsRegular() && os.SameFile(info, other)
	}
	return f.Path != "" && realPath(f.Path) == realPath(path)
}

// realPath makes a path absolute, and resolves the symbolic links in the part that exists.
func realPath(path string) string {
	abs, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	}
	parent := filepath.Dir(abs)
	if parent == abs {
		return abs
	}
	return filepath.Join(realPath(parent), filepath.Base(abs))
}

// Protection keeps outputs from replacing the files that a job is made of.
type Protection struct {
	Files []ProtectedFile
	// ItemTypes are the values of {type}. Started is the {date} of a run that exists.
	ItemTypes []string
	Started   time.Time
}

// With returns a copy that also protects some files.
func (p Protection) With(files ...ProtectedFile) Protection {
	p.Files = append(files[:len(files):len(files)], p.Files...)
	return p
}

// CheckLog returns an invalid.InputError if the log file is one of the files.
func (p Protection) CheckLog(path string) error {
	for _, f := range p.Files {
		if path != "" && f.is(path) {
			return invalid.Errorf("the log file %s is also %s; give the log another name", path, f.Role)
		}
	}
	return nil
}

// Check returns an invalid.InputError if a destination would write to one of the files.
func (p Protection) Check(destinations []string) error {
	for _, destination := range destinations {
		if destination == "-" || strings.Contains(destination, "://") {
			continue
		}
		for _, f := range p.Files {
			for _, path := range p.paths(destination, f) {
				if f.is(path) {
					return invalid.Errorf("the output %s would overwrite %s, %s; give the output another name", destination, f.Role, path)
				}
			}
		}
	}
	return nil
}

var digits = regexp.MustCompile(`\d+`)

// paths returns the paths that a destination may write to, and that could be f. A
// run or a part may get any number, so it tries those in the path of f.
func (p Protection) paths(destination string, f ProtectedFile) []string {
	template, options := filename.Cut(destination)
	template, err := filename.Abs(template)
	if err != nil {
		return nil // opening the output reports it
	}
	numbers := digits.FindAllString(f.Path, -1)
	dates := []string{time.Now().Format(time.DateOnly), p.Started.Local().Format(time.DateOnly)}
	paths := []string{template, template + ".partial"}
	if options.Text("split") != "" {
		uncompressed := strings.TrimSuffix(strings.TrimSuffix(template, ".gz"), ".zst")
		stem := strings.TrimSuffix(uncompressed, filepath.Ext(uncompressed))
		for _, n := range numbers {
			if len(n) >= 5 {
				paths = append(paths, stem+"-"+n+template[len(stem):])
			}
		}
	}
	paths = fillIn(paths, filename.Type, p.ItemTypes)
	paths = fillIn(paths, "{date}", dates)
	return fillIn(paths, "{run}", append(numbers, "1"))
}

func fillIn(paths []string, placeholder string, values []string) (filled []string) {
	for _, path := range paths {
		if !strings.Contains(path, placeholder) {
			filled = append(filled, path)
			continue
		}
		for _, value := range values {
			filled = append(filled, strings.ReplaceAll(path, placeholder, value))
		}
	}
	return filled
}

// Protection returns the files that the spec was read from.
func (spec *Spec) Protection() Protection {
	p := Protection{
		Files:     []ProtectedFile{{Role: "the spider", Path: spec.Path}, {Role: "the cookies file", Path: spec.CookiesPath}},
		ItemTypes: []string{"page"},
	}
	for _, path := range spec.ListPaths {
		p.Files = append(p.Files, ProtectedFile{Role: "the start list", Path: path})
	}
	if spec.Loaded != nil {
		p.ItemTypes = spec.Loaded.ItemTypes
	} else if def, err := spec.Definition(nil); err == nil {
		p.ItemTypes = def.ItemTypes
	}
	return p
}
