//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/bench/internal/rig"
)

const (
	connections = "32"
	output      = "pages.jsonl"
	// collyGC is the best setting on map: 400 doubles the memory for no gain, and 800 is slower.
	collyGC = "GOGC=200"
)

// A job is a crawl that a contestant is asked to make.
type job struct {
	part string
	// kind is map, scrape or wide, which follow links; or list or markdown, which do not.
	kind string
	site string // its URL, without a final slash
	urls string // a file: the starts of a wide crawl, or else every page
	cert string // a file with the site's certificate
}

func (j job) start() string { return j.site + "/index.html" }

// A contestant is a program that takes part.
type contestant struct {
	id, name string
	kinds    []string // the jobs that it can do
	// parts limits a slow contestant to these, unless the command line names it.
	parts  []string
	setup  string   // what scripts/setup installs for it
	folder string   // its source, if it is a Go program
	env    []string // added to its environment
	// mute says that it writes no items, so the site's log is checked instead.
	mute bool
	// missing is its exit status if the site has a dead link.
	missing int
	command func(b *bench, program string, j job) []string

	program string
}

// contestants returns them all, trawl first.
func contestants() []*contestant {
	all := []string{"map", "scrape", "list", "markdown", "wide"}
	return []*contestant{
		{id: "trawl", name: "trawl", kinds: all, folder: "cmd/trawl", command: trawlCommand},
		{id: "colly", name: "Colly", kinds: all, folder: "bench/colly", command: peerCommand},
		{id: "colly-gc", name: "Colly, " + collyGC, kinds: all, folder: "bench/colly", env: []string{collyGC}, command: peerCommand},
		{
			id: "spider-rs", name: "spider-rs", kinds: []string{"map", "scrape", "list"}, setup: "extra/spider-rs",
			program: rig.Tool("spider-rs/release/spider-rs"), command: peerCommand,
		},
		{
			id: "scrapy", name: "Scrapy", kinds: []string{"map", "scrape", "list", "wide"}, parts: []string{"scrape", "real-scrape", "wide"},
			command: func(b *bench, _ string, j job) []string {
				return append([]string{rig.Python("scrapy")}, peerCommand(b, filepath.Join(b.Repo, "bench/scrapy/peer.py"), j)...)
			},
		},
		// wget2 extracts nothing. Its delay is a thread's and not a host's, which rules out wide.
		{id: "wget2", name: "wget2", kinds: []string{"map"}, mute: true, missing: 8, command: wgetCommand},
		{
			id: "fetch", name: "fetch only", kinds: []string{"map", "scrape", "list"}, folder: "bench/fetchonly", mute: true,
			command: func(_ *bench, program string, j job) []string { return []string{program, j.urls, connections} },
		},
	}
}

func trawlCommand(b *bench, program string, j job) []string {
	command := []string{program, "crawl", "-o", output}
	if j.kind == "wide" { // with the default politeness
		return append(command, "--urls", j.urls, "--concurrency", strconv.Itoa(wideConcurrency))
	}
	command = append(command, "--delay", "0", "--per-host", connections, "--concurrency", connections)
	switch j.kind {
	case "scrape":
		return append(command, filepath.Join(b.Repo, "bench/scrape.yaml"), "--var", "site="+j.site)
	case "list":
		return append(command, filepath.Join(b.Repo, "bench/list.yaml"), "--urls", j.urls, "--depth", "0")
	case "markdown":
		return append(command, "--markdown", "--urls", j.urls, "--depth", "0")
	}
	return append(command, j.start())
}

func peerCommand(_ *bench, program string, j job) []string {
	switch j.kind {
	case "wide":
		return []string{program, j.kind, j.urls, strconv.Itoa(wideConcurrency), milliseconds(wideDelay), milliseconds(wideLimit)}
	case "list", "markdown":
		return []string{program, j.kind, j.urls, connections}
	}
	return []string{program, j.kind, j.start(), connections}
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// wgetCommand does the half of map that wget2 can: it finds every page.
func wgetCommand(_ *bench, _ string, j job) []string {
	return []string{"wget2", "--no-config", "--quiet", "--recursive", "--level=0", "--delete-after", "--no-directories", "--max-threads=" + connections,
		"--ignore-tags=link,script,img,object,form", "--no-cookies", "--no-hsts", "--no-hpkp", "--no-ocsp", "--no-tcp-fastopen", "--no-proxy",
		"--compression=gzip", "--ca-certificate=" + j.cert, j.start()}
}

// writeList writes URLs to a file for the contestants, in place of the last list.
func (b *bench) writeList(urls []string) (path string, err error) {
	path = filepath.Join(b.Dir, "urls.txt")
	return path, os.WriteFile(path, []byte(strings.Join(urls, "\n")), 0o644)
}

// environment is the same for every contestant, whatever the user has set: the shell's
// GOGC, proxy or TRAWL_STORE would change what is measured.
func environment(c *contestant, j job) []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	if j.cert != "" { // an empty value crashes spider-rs
		env = append(env, "SSL_CERT_FILE="+j.cert)
	}
	return append(env, c.env...)
}

// crawl has a contestant do a job in a new folder, and gives check the path of its output.
func (b *bench) crawl(c *contestant, j job, check func(path string) error) (usage rig.Usage, err error) {
	dir, err := os.MkdirTemp(b.Dir, "run-")
	if err != nil {
		return usage, err
	}
	defer os.RemoveAll(dir)
	stdout, err := os.Create(filepath.Join(dir, output))
	if err != nil {
		return usage, err
	}
	defer stdout.Close()
	command := c.command(b, c.program, j)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Env = dir, stdout, append(environment(c, j), "HOME="+dir)
	if usage, err = b.Weigh(cmd, c.missing); err == nil {
		err = check(stdout.Name())
	}
	if err != nil {
		return usage, fmt.Errorf("%s on %s: %w", c.name, j.kind, err)
	}
	log.Printf("  %s: %v of CPU in %v, %s", c.name, usage.CPU.Round(time.Millisecond), usage.Wall.Round(time.Millisecond), megabytes(usage.PeakBytes))
	return usage, nil
}

// able returns the chosen contestants that can do a job.
func (b *bench) able(j job) (able []*contestant) {
	for _, c := range b.contestants {
		if slices.Contains(c.kinds, j.kind) && (c.parts == nil || slices.Contains(c.parts, j.part)) {
			able = append(able, c)
		}
	}
	return able
}
