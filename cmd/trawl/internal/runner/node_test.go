package runner

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestAPlainNodeLeavesLabelledRequestsOfAJobThatHasWorkers(t *testing.T) {
	for _, remote := range []bool{true, false} {
		site := testsite.Serve(t, testsite.Page("page"))
		stored, _ := json.Marshal(jobspec.Spec{Name: "a", Starts: jobspec.Starts{URLs: []string{site.URL}}, Remote: remote})
		var cfg engine.Config
		var opened connect.Closers
		if _, _, err := loadSpec(t.Context(), stored, jobspec.Options{}, &cfg, &opened); err != nil {
			t.Fatal(err)
		}
		if _, err := cfg.Fetcher.Fetch(t.Context(), &trawl.Request{URL: site.URL + "/plain"}); err != nil {
			t.Error(err)
		}
		_, err := cfg.Fetcher.Fetch(t.Context(), &trawl.Request{URL: site.URL + "/labelled", Worker: "cn"})
		e, _ := errors.AsType[*trawl.Error](err)
		if left := e != nil && e.Blameless; left != remote || (site.Count("/labelled") == 0) != remote {
			t.Errorf("with workers %v: %v, after %q", remote, err, site.Targets())
		}
		opened.CloseAll()
	}
}

func TestANodeRunsOnlyTheProgramsOfItsOwnSpiders(t *testing.T) {
	write := func(command, code string) string {
		dir := t.TempDir()
		path := filepath.Join(dir, "s.yaml")
		text := "start: h.test\nparsers: {p: {program: " + command + "}}"
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o644), os.WriteFile(filepath.Join(dir, "p.sh"), []byte(code), 0o644)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	source, err := jobspec.ReadSource(write("sh p.sh", "true"), nil)
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := json.Marshal(jobspec.Spec{Source: source}) // it names a file that this node could read
	for _, c := range []struct {
		files   []string
		refusal string
	}{
		{nil, "--allow-programs"},
		{[]string{write("sh -e p.sh", "true")}, "--allow-programs"},
		{[]string{write("sh p.sh", "false")}, "differs"},
		{[]string{write("sh p.sh", "false"), write("sh p.sh", "true")}, ""},
	} {
		var opened connect.Closers
		_, _, err := loadSpec(t.Context(), stored, jobspec.Options{ProgramFiles: c.files}, &engine.Config{}, &opened)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("with %q: got %v, want %q", c.files, err, c.refusal)
		}
		opened.CloseAll()
	}
}
