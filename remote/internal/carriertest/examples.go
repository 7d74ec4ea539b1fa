package carriertest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/demosite"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/spider"
)

// examples is where they are, from a carrier's package.
const examples = "../../examples/workers"

// Python runs one of the example workers until the test ends.
func Python(t *testing.T, args ...string) {
	example(t, testserver.Find(t, filepath.Join(testserver.ToolsDir(), "workers/bin/python")), append([]string{"-B"}, args...))
}

// Java is like Python.
func Java(t *testing.T, args ...string) {
	jars := filepath.Dir(testserver.Find(t, filepath.Join(testserver.ToolsDir(), "workers/jars/amqp-client-*.jar")))
	example(t, testserver.Find(t, "java"), append([]string{"-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-XX:+UseSerialGC", "-cp", jars + "/*"}, args...))
}

func example(t *testing.T, program string, args []string) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = examples, os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
}

// Demo crawls the demo site with the examples' spider and the workers at some
// places, and wants the items that the demo's own spider gives.
func Demo(t *testing.T, c Carrier, places ...string) {
	r, site := &rig{T: t, Carrier: c, places: places}, testsite.Serve(t, demosite.Handler())
	options := spider.Options{Vars: map[string]string{"site": site.URL}}
	own, err := spider.Parse([]byte(demosite.Spider), options)
	if err != nil {
		t.Fatal(err)
	}
	foreign, err := spider.Load(filepath.Join(examples, "shops.yaml"), options)
	if err != nil {
		t.Fatal(err)
	}
	// A JVM on a busy machine may take minutes to show that its parsers exist.
	crawls := []*crawl{r.startWith(own.Spider, nil), r.start(remote.Job{Spider: foreign.Spider}, time.Minute)}
	var items [2][]string
	for i, c := range crawls {
		if status, err := c.Wait(); err != nil || status.Counts.Failed > 0 {
			t.Fatalf("the run ended with %v and %+v", err, status)
		}
		for _, item := range c.items {
			var data map[string]any // languages differ in the order of fields, and in how they write 1.0
			if err := json.Unmarshal(item.Data, &data); err != nil {
				t.Fatal(err)
			}
			items[i] = append(items[i], fmt.Sprintln(item.ID, item.URL, data))
		}
		slices.Sort(items[i])
	}
	if len(items[0]) != 36 || !slices.Equal(items[0], items[1]) {
		t.Errorf("the workers gave\n%swant\n%s", strings.Join(items[1], ""), strings.Join(items[0], ""))
	}
}
