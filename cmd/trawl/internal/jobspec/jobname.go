package jobspec

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/weburl"
)

// CheckJobName returns an invalid.InputError if the spec's job is named only after its file,
// and the job of that name in the store is another spider's. If they shared the
// job, each run would report the other spider's items as removed.
func (spec *Spec) CheckJobName(ctx context.Context, store frontier.Store) error {
	if spec.Name != "" || spec.Loaded == nil || !spec.Loaded.NamedAfterFile {
		return nil
	}
	job := spec.Loaded.Spider.Name
	stored, err := Latest(ctx, store, job)
	if err != nil || stored == nil || spec.isVersionOf(stored) {
		return err
	}
	return invalid.Errorf("%s is named after its file, but the job %q in this store belongs to another spider (%s); "+
		"add a line such as 'name: my-site' to it, or give crawl --job NAME. If it is the same spider, add 'name: %s'",
		spec.File, job, cmp.Or(stored.Path, stored.File, "one without a file"), spec.Loaded.BaseName)
}

// isVersionOf reports whether spec may be the stored spec's spider: edited, moved or
// checked out again.
func (spec *Spec) isVersionOf(stored *Spec) bool {
	storedPath := cmp.Or(stored.Path, stored.File) // release 0.1.0 kept only the path as typed
	if (ProtectedFile{Path: storedPath}).is(spec.Path) {
		return true
	}
	was, wasKnown := stored.outline()
	now, nowKnown := spec.outline()
	if !wasKnown || !nowKnown || was.sharesStart(now) {
		return true
	}
	if storedPath == "" {
		return false
	}
	if _, err := os.Stat(storedPath); err != nil { // it may have been moved here, and edited
		return filepath.Clean(stored.File) == filepath.Clean(spec.File) || was.revision == now.revision || was.sharesHost(now)
	}
	// Both checkouts may have been updated since the last run.
	source, err := ReadSource(storedPath, stored.Vars)
	if err != nil {
		return false
	}
	other, known := (&Spec{Source: source}).outline()
	return known && other.sharesStart(now)
}

// outline holds what distinguishes one spider from another.
type outline struct {
	revision string
	starts   map[string]bool // URL and body
	hosts    map[string]bool
}

// outline reports false for a spider that cannot be compiled.
func (spec *Spec) outline() (outline, bool) {
	o := outline{starts: map[string]bool{}, hosts: map[string]bool{}}
	var starts []trawl.Request
	if spec.Spider != "" {
		def, err := spec.Definition(nil)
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
	for _, url := range spec.URLs {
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

// CheckSpiderFiles checks that each of a server's spiders is a job of its own.
func CheckSpiderFiles(paths []string) error {
	byJob := map[string]string{}
	for _, path := range paths {
		source, err := ReadSource(path, nil)
		if err != nil {
			continue // the scheduler reports the mistakes of all files together
		}
		job := source.Loaded.Spider.Name
		if other, taken := byJob[job]; taken && !(ProtectedFile{Path: other}).is(path) {
			return invalid.Errorf("%s and %s are both the job %q; give each a name of its own, with a line such as 'name: my-site'", other, path, job)
		}
		byJob[job] = path
	}
	return nil
}
