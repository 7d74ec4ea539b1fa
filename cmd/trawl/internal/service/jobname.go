package service

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/weburl"
)

// CheckJobName returns an InputError if the recipe's job is named only after its file,
// and the job of that name in the store is another spider's. To share it would make
// each spider's items the other's removals.
func (s *Service) CheckJobName(ctx context.Context, r *Recipe) error {
	if r.Name != "" || r.Loaded == nil || !r.Loaded.NamedAfterFile {
		return nil
	}
	job := r.Loaded.Spider.Name
	stored, err := s.lastRecipe(ctx, job)
	if err != nil || stored == nil || r.isVersionOf(stored) {
		return err
	}
	return Invalid("%s is named after its file, but the job %q in this store belongs to another spider (%s); "+
		"add a line such as 'name: my-site' to it, or give crawl --job NAME. If it is the same spider, add 'name: %s'",
		r.File, job, cmp.Or(stored.Path, stored.File, "one without a file"), r.Loaded.BaseName)
}

// isVersionOf reports whether r may be the stored recipe's spider: edited, moved or
// checked out again.
func (r *Recipe) isVersionOf(stored *Recipe) bool {
	storedPath := cmp.Or(stored.Path, stored.File) // release 0.1.0 kept only the path as typed
	if (ProtectedFile{Path: storedPath}).is(r.Path) {
		return true
	}
	was, wasKnown := stored.outline()
	now, nowKnown := r.outline()
	if !wasKnown || !nowKnown || was.sharesStart(now) {
		return true
	}
	if storedPath == "" {
		return false
	}
	if _, err := os.Stat(storedPath); err != nil { // it may have been moved here, and edited
		return filepath.Clean(stored.File) == filepath.Clean(r.File) || was.revision == now.revision || was.sharesHost(now)
	}
	// Both checkouts may have been updated since the last run.
	source, err := ReadSource(storedPath, stored.Vars)
	if err != nil {
		return false
	}
	other, known := (&Recipe{Source: source}).outline()
	return known && other.sharesStart(now)
}

// outline is what tells one spider from another.
type outline struct {
	revision string
	starts   map[string]bool // URL and body
	hosts    map[string]bool
}

// outline reports false for a spider that cannot be compiled.
func (r *Recipe) outline() (outline, bool) {
	o := outline{starts: map[string]bool{}, hosts: map[string]bool{}}
	var starts []trawl.Request
	if r.Spider != "" {
		def, err := r.definition(nil)
		if err != nil {
			return o, false
		}
		o.revision = def.Spider.Revision
		starts = slices.Clone(def.Spider.Start)
		if more := def.Spider.MoreStart; more != nil {
			for first := range more {
				starts = append(starts, first)
				break
			}
		}
	}
	for _, url := range r.URLs {
		starts = append(starts, trawl.Request{URL: url})
	}
	for _, start := range starts {
		if u, err := weburl.Typed(start.URL); err == nil {
			o.starts[u.String()+" "+string(start.Body)] = true
			o.hosts[u.Host()] = true
		}
	}
	return o, true
}

// sharesStart compares the parsers of spiders that take all their starts from lists.
func (o outline) sharesStart(other outline) bool {
	if len(o.starts) == 0 && len(other.starts) == 0 {
		return o.revision == other.revision
	}
	return intersect(o.starts, other.starts)
}

func (o outline) sharesHost(other outline) bool { return intersect(o.hosts, other.hosts) }

func intersect(a, b map[string]bool) bool {
	for key := range a {
		if b[key] {
			return true
		}
	}
	return false
}

// checkSpiderFiles checks that each of a server's spiders is a job of its own.
func checkSpiderFiles(paths []string) error {
	byJob := map[string]string{}
	for _, path := range paths {
		source, err := ReadSource(path, nil)
		if err != nil {
			continue // the scheduler reports the mistakes of all files together
		}
		job := source.Loaded.Spider.Name
		if other, taken := byJob[job]; taken && !(ProtectedFile{Path: other}).is(path) {
			return Invalid("%s and %s are both the job %q; give each a name of its own, with a line such as 'name: my-site'", other, path, job)
		}
		byJob[job] = path
	}
	return nil
}

// checkFile refuses a server's spider that would take over another's job, or overwrite
// a file that the server needs.
func (s *Service) checkFile(ctx context.Context, r *Recipe, protected []ProtectedFile) error {
	if err := s.CheckJobName(ctx, r); err != nil {
		return err
	}
	outputs, _ := r.Loaded.Outputs() // a missing secret is reported when the job starts
	return r.Protection().With(protected...).Check(outputs)
}
