package program

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Command says how to start a program. No shell reads it.
type Command struct {
	// Args are the program and its arguments. The program is a path, which may be relative
	// to Dir, or the name of one on PATH or in Dir.
	Args []string
	// Dir is the program's working folder.
	Dir string
}

// scriptExtensions tell an argument that holds the program's code from one that names its data.
var scriptExtensions = []string{".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php", ".pl", ".lua", ".r", ".sh", ".go", ".java", ".jar"}

func isScript(arg string) bool {
	return !strings.HasPrefix(arg, "-") && slices.Contains(scriptExtensions, strings.ToLower(filepath.Ext(arg)))
}

// String returns the command as one line.
func (c Command) String() string { return strings.Join(c.Args, " ") }

// Check reports a program or a script that is missing. It runs nothing.
func (c Command) Check() error {
	_, err := c.executable()
	if err == nil && len(c.Args) > 1 && isScript(c.Args[1]) {
		err = exists(c.path(c.Args[1]))
	}
	if err != nil {
		return fmt.Errorf("cannot run %q: %w", c, err)
	}
	return nil
}

// Digest identifies the code that the command names: its scripts, and the program itself
// if that is in Dir or given by its path. It is for [trawl.Spider.Revision].
func (c Command) Digest() string {
	digest := sha256.New()
	for i, arg := range c.Args {
		if isScript(arg) || i == 0 && (len(c.Args) == 1 || !isScript(c.Args[1])) {
			code, _ := os.ReadFile(c.path(arg)) // it may be on PATH, or missing
			digest.Write(code)
		}
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

func (c Command) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	path, _ := filepath.Abs(filepath.Join(c.Dir, name)) // without a working folder, nothing is found
	return path
}

// executable returns the absolute path of the program.
func (c Command) executable() (string, error) {
	if len(c.Args) == 0 {
		return "", errors.New("the command is empty")
	}
	name := c.Args[0]
	isPath := name != filepath.Base(name)
	if !isPath {
		if found, err := exec.LookPath(name); err == nil {
			return found, nil
		}
	}
	path := c.path(name)
	if found, err := exec.LookPath(path); err == nil {
		return found, nil
	}
	missing := exists(path)
	switch {
	case missing == nil:
		return "", fmt.Errorf("%s is not executable; put its interpreter first, as in \"python3 parser.py\"", path)
	case isPath || isScript(name):
		return "", missing
	}
	return "", fmt.Errorf("%s is not installed, or not on PATH", name)
}

func exists(path string) error {
	_, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("there is no file %s", path)
	}
	return err
}
