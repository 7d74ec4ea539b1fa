//go:build unix

package main

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A pausingTree suspends its crawler smallCrawls times, at even steps, to do something else.
type pausingTree struct {
	tree
	pidFile string
	during  func() error

	asked atomic.Int64

	mu     sync.Mutex
	paused time.Duration
	err    error
}

// notingPID returns a contestant that writes its process ID to pidFile.
func (p *pausingTree) notingPID(c contestant) *contestant {
	command := c.command
	c.command = func(b *bench, program string, j job) []string {
		return append([]string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, p.pidFile}, command(b, program, j)...)
	}
	return &c
}

func (p *pausingTree) page(path string) []byte {
	step := int64(p.pages / smallCrawls)
	if p.asked.Add(1)%step == step/2 {
		p.mu.Lock()
		defer p.mu.Unlock()
		began := time.Now()
		p.err = errors.Join(p.err, p.pause())
		p.paused += time.Since(began)
	}
	return p.tree.page(path)
}

func (p *pausingTree) pause() error {
	text, err := os.ReadFile(p.pidFile)
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return err
	}
	syscall.Sync() // what the large crawl has written must not slow the other
	err = p.during()
	return errors.Join(err, syscall.Kill(pid, syscall.SIGCONT))
}

func (p *pausingTree) outcome() (paused time.Duration, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.paused, p.err
}
