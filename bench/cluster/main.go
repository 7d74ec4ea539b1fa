//go:build unix

// Cluster measures trawl on a Redis store: how it scales with nodes, how soon they
// obey a command, and what it costs Redis in CPU and memory, with scrapy-redis
// beside it. It fails if a crawl does not find every page once.
//
//	go -C bench run ./cluster [-pages N] [-latency D] [-trawl PATH] [scale] [commands] [cost] [nightly] [queue] [scrapy]
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/trawl/trawl/bench/internal/rig"
)

type bench struct {
	*rig.Rig
	shape
	trawl string
	redis string // its address
	jdk   string // the site's URL
	// titles is what the first crawl of the JDK site found, which every other must.
	titles map[string]string
}

func main() {
	b := &bench{}
	flag.IntVar(&b.pages, "pages", 100, "pages on each host, for scale")
	flag.DurationVar(&b.latency, "latency", 100*time.Millisecond, "of each answer, for scale; raise it if the machine's CPU is the limit")
	flag.StringVar(&b.trawl, "trawl", "", "the absolute path of a trawl to measure, in place of a build of this checkout")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(chosen []string) (err error) {
	names := []string{"scale", "commands", "cost", "nightly", "queue", "scrapy"}
	parts := []func() error{b.scale, b.commands, b.cost, b.nightly, b.queue, b.scrapy}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no part %q; there are %s", name, strings.Join(names, ", "))
		}
	}
	if b.Rig, err = rig.New(); err != nil {
		return err
	}
	defer b.Close()
	if err := b.start(); err != nil {
		return err
	}
	for i, name := range names {
		if len(chosen) == 0 || slices.Contains(chosen, name) {
			if err := parts[i](); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			fmt.Println()
		}
	}
	return nil
}

func (b *bench) start() (err error) {
	if err := b.Setup("sites", "redis"); err != nil {
		return err
	}
	if b.trawl == "" {
		if b.trawl, err = b.Build("cmd/trawl"); err != nil {
			return err
		}
	}
	if b.jdk, err = b.Nginx(rig.JDKSite); err != nil {
		return err
	}
	if b.redis, err = rig.FreeAddr(); err != nil {
		return err
	}
	return b.Serve(b.redis, exec.Command("redis-server", "--bind", "127.0.0.1", "--port", b.port(), "--dir", b.Dir,
		"--appendonly", "yes", "--save", "", "--auto-aof-rewrite-percentage", "0"))
}

func (b *bench) port() string { return b.redis[strings.LastIndexByte(b.redis, ':')+1:] }

func (b *bench) ask(command ...string) (string, error) {
	reply, err := exec.Command("redis-cli", append([]string{"-e", "-p", b.port()}, command...)...).Output()
	return strings.TrimSpace(string(reply)), err
}

// info returns the sum of some fields of INFO.
func (b *bench) info(names ...string) (sum float64, err error) {
	reply, err := b.ask("INFO")
	for line := range strings.Lines(reply) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), ":"); slices.Contains(names, name) {
			n, _ := strconv.ParseFloat(value, 64)
			sum += n
		}
	}
	return sum, err
}

func (b *bench) cpu() (seconds float64, err error) { return b.info("used_cpu_sys", "used_cpu_user") }

// memory returns the bytes under the keys that match some patterns.
func (b *bench) memory(patterns ...string) (float64, error) {
	reply, err := b.ask(append([]string{"EVAL", `local sum = 0
		for _, pattern in ipairs(ARGV) do
			for _, key in ipairs(redis.call('KEYS', pattern)) do sum = sum + redis.call('MEMORY', 'USAGE', key, 'SAMPLES', 0) end
		end
		return sum`, "0"}, patterns...)...)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(reply, 64)
}

func (b *bench) command(args ...string) *exec.Cmd {
	cmd := exec.Command(b.trawl, append(args, "--store", "redis://"+b.redis)...)
	cmd.Dir = b.Dir
	return cmd
}

// background starts a process, and returns a function that ends it.
func background(cmd *exec.Cmd) (stop func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
		_ = cmd.Wait()
	}, nil
}

// until waits for a condition.
func until(what string, condition func() bool) error {
	for deadline := time.Now().Add(5 * time.Minute); !condition(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("gave up waiting for " + what)
		}
	}
	return nil
}

// crawl runs a crawl on an empty Redis and some nodes, and returns the titles that
// it found and the CPU seconds that Redis spent.
func (b *bench) crawl(nodes int, concurrency string, args ...string) (titles map[string]string, cpu float64, err error) {
	if _, err := b.ask("FLUSHALL"); err != nil {
		return nil, 0, err
	}
	for range nodes - 1 {
		stop, err := background(b.command("worker", "--concurrency", concurrency))
		if err != nil {
			return nil, 0, err
		}
		defer stop()
	}
	err = until("the workers", func() bool {
		listening, _ := b.ask("PUBSUB", "NUMSUB", "trawl:0")
		return strings.HasSuffix(listening, fmt.Sprint("\n", nodes-1))
	})
	if err != nil {
		return nil, 0, err
	}
	return b.crawlOnce(concurrency, args...)
}

// crawlOnce runs the job's next run, and returns what crawl does.
func (b *bench) crawlOnce(concurrency string, args ...string) (titles map[string]string, cpu float64, err error) {
	before, err := b.cpu()
	if err != nil {
		return nil, 0, err
	}
	output := filepath.Join(b.Dir, "pages.jsonl")
	if _, err := rig.Measure(b.command(append([]string{"crawl", "--job", "bench", "-o", output, "--delay", "0", "--concurrency", concurrency}, args...)...)); err != nil {
		return nil, 0, err
	}
	after, errAfter := b.cpu()
	titles, err = rig.Titles(output)
	return titles, after - before, errors.Join(err, errAfter)
}

func (b *bench) list(urls []string) (string, error) {
	path := filepath.Join(b.Dir, "urls.txt")
	var text bytes.Buffer
	for _, url := range urls {
		text.WriteString(url + "\n")
	}
	return path, os.WriteFile(path, text.Bytes(), 0o644)
}
