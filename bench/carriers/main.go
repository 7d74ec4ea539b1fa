//go:build unix

// Carriers crawls the PostgreSQL manual through each carrier, beside the same
// crawl in one process. It fails if they do not find the same pages.
//
//	go -C bench run ./carriers [-runs N] [-brokers redis,rabbitmq,kafka]
package main

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl/bench/internal/rig"
)

const manual = "/usr/share/doc/postgresql-doc-15/html"

type bench struct {
	*rig.Rig
	runs        int
	trawl, site string
	want        map[string]string // from the first crawl
}

func main() {
	runs := flag.Int("runs", 5, "how many times each arrangement is measured")
	brokers := flag.String("brokers", "redis,rabbitmq,kafka", "the brokers to measure")
	flag.Parse()
	if err := compare(max(*runs, 1), strings.FieldsFunc(*brokers, func(r rune) bool { return r == ',' })); err != nil {
		log.Fatal(err)
	}
}

func compare(runs int, brokers []string) (err error) {
	b := &bench{runs: runs}
	if b.Rig, err = rig.New(); err != nil {
		return err
	}
	defer b.Close()
	if err := b.Setup(append(brokers, "sites")...); err != nil {
		return err
	}
	if b.trawl, err = b.Build("cmd/trawl"); err != nil {
		return err
	}
	if b.site, err = b.Nginx(manual); err != nil {
		return err
	}
	one, errOne := rig.FreeAddr()
	two, errTwo := rig.FreeAddr()
	if err := errors.Join(errOne, errTwo); err != nil {
		return err
	}
	fmt.Println("| Arrangement | Pages a second | Pages per CPU-second |\n|---|--:|--:|")
	err = errors.Join(
		b.measure("In one process", ""),
		b.measure("JSON-RPC, one worker", "--workers "+one, "--listen "+one),
		b.measure("JSON-RPC, a fetcher and a parser", "--workers "+one+","+two, "--stage fetch --listen "+one, "--stage parse --listen "+two),
	)
	for _, name := range brokers {
		err = errors.Join(err, b.measureBroker(name))
	}
	fmt.Printf("\n%d HTML pages; median of %d runs\n", len(b.want), runs)
	return err
}

func (b *bench) measureBroker(name string) (err error) {
	program, err := b.Build("remote/internal/carriertest/broker")
	if err != nil {
		return err
	}
	var said bytes.Buffer
	broker := exec.Command(program, name)
	broker.Stderr = &said
	stdin, errIn := broker.StdinPipe()
	stdout, errOut := broker.StdoutPipe()
	if err := errors.Join(errIn, errOut, broker.Start()); err != nil {
		return err
	}
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		at := "--broker " + url
		err = b.measure(name+", a fetcher and a parser", at, "--stage fetch "+at, "--stage parse "+at)
	}
	if err = errors.Join(err, stdin.Close(), broker.Wait()); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, &said)
	}
	return nil
}

// measure prints the median crawl, after one in which the workers come up. The CPU
// time is that of all the crawls and the workers, without the broker and the site.
func (b *bench) measure(name, crawlArgs string, workerArgs ...string) (err error) {
	var workers []*exec.Cmd
	for _, args := range workerArgs {
		worker := exec.Command(b.trawl, strings.Fields("worker "+args)...)
		if err = worker.Start(); err != nil {
			break
		}
		workers = append(workers, worker)
	}
	var runs []rig.Usage
	var cpu float64
	for len(runs) <= b.runs && err == nil {
		var usage rig.Usage
		usage, err = b.crawl(crawlArgs)
		runs, cpu = append(runs, usage), cpu+usage.CPU.Seconds()
	}
	for _, worker := range workers {
		err = errors.Join(err, worker.Process.Signal(os.Interrupt), worker.Wait())
		cpu += (worker.ProcessState.UserTime() + worker.ProcessState.SystemTime()).Seconds()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	pages := float64(len(b.want))
	fmt.Printf("| %s | %.0f | %.0f |\n", name, pages/rig.MedianWall(runs[1:]).Seconds(), pages*float64(len(runs))/cpu)
	return nil
}

func (b *bench) crawl(args string) (usage rig.Usage, err error) {
	cmd := exec.Command(b.trawl, strings.Fields("crawl "+b.site+"/index.html -o pages.jsonl --delay 0 --per-host 64 --max-time 5m "+args)...)
	if cmd.Dir, err = os.MkdirTemp(b.Dir, "run-"); err != nil {
		return usage, err
	}
	if usage, err = rig.Measure(cmd); err != nil {
		return usage, err
	}
	got, err := rig.Titles(filepath.Join(cmd.Dir, "pages.jsonl"))
	if b.want == nil {
		b.want = got
	}
	return usage, errors.Join(err, rig.Same(b.want, got))
}
