package filesink

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// staged is a finished, synced file that is not yet in its place.
type staged struct {
	from     string
	typeName string
	part     int
}

// install renames files into place, and removes those of an earlier result that
// they do not replace. Where there can be several, a manifest lists them, since
// a pattern such as {type}.csv also matches files that are not ours.
func (n names) install(files []staged) error {
	earlier, err := n.readManifest()
	if err != nil {
		return err
	}
	current := map[string]bool{}
	for _, f := range files {
		current[n.local(f.typeName, f.part)] = true
		if f.part == 1 {
			earlier[n.local(f.typeName, 0)] = true // from before it was split
		}
	}
	several := n.byType() || files[0].part > 0
	if several {
		// A kill from here on must leave no file that the manifest does not know.
		maps.Copy(earlier, current)
		if err := n.writeManifest(earlier); err != nil {
			return err
		}
	}
	folders := map[string]bool{filepath.Clean(n.root): true}
	for _, f := range files {
		to := n.path(f.typeName, f.part)
		folders[filepath.Dir(to)] = true
		if err := replace(f.from, to); err != nil {
			return err
		}
	}
	for local := range earlier {
		if !current[local] {
			if err := remove(n.root + local); err != nil {
				return err
			}
		}
	}
	for folder := range folders {
		syncFolder(folder)
	}
	if several {
		return n.writeManifest(current)
	}
	return remove(n.manifest())
}

func (n names) readManifest() (map[string]bool, error) {
	content, err := os.ReadFile(n.manifest())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listed := map[string]bool{}
	for line := range strings.Lines(string(content)) {
		if local := strings.TrimSuffix(line, "\n"); filepath.IsLocal(local) && strings.HasSuffix(local, n.extension) {
			listed[local] = true
		}
	}
	return listed, nil
}

func (n names) writeManifest(listed map[string]bool) error {
	f, err := os.Create(filepath.Join(n.stage(), "manifest"))
	if err != nil {
		return err
	}
	_, err = f.WriteString(strings.Join(append(slices.Sorted(maps.Keys(listed)), ""), "\n"))
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	defer syncFolder(n.root)
	return os.Rename(f.Name(), n.manifest())
}

// replace renames a file. It keeps the permissions of the one that it replaces,
// so that a file that was made private stays so.
func replace(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if info, err := os.Stat(to); err == nil && info.Mode().IsRegular() {
		_ = os.Chmod(from, info.Mode().Perm()) // not every file system has permissions
	}
	return os.Rename(from, to)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// syncFolder makes renames last, on the systems that can sync a folder.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}
