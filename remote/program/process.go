package program

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/trawl/trawl/internal/lib/procgroup"
	"github.com/trawl/trawl/remote/internal/wire"
)

const (
	// exitTime is how long a program has to exit after its input has ended.
	exitTime = 3 * time.Second
	// Waits are counted in ticks, so that a suspended machine does not use them up.
	tick = 50 * time.Millisecond
)

var (
	errEnded   = errors.New("the program has closed its output")
	errTimeout = errors.New("the program has not answered")
)

// process is one run of a program. It has one task at a time.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr *errorLog

	lines   chan []byte   // of stdout; closed at its end
	readErr error         // valid once lines is closed
	exited  chan struct{} // closed when cmd.ProcessState is set
}

func start(c Command, stderr *errorLog) (*process, error) {
	path, err := c.executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(path, c.Args[1:]...), stderr: stderr, lines: make(chan []byte), exited: make(chan struct{})}
	p.cmd.Dir = c.Dir
	// By default Python buffers a pipe, and uses the encoding of the locale.
	p.cmd.Env = append(p.cmd.Environ(), "PYTHONUNBUFFERED=1", "PYTHONIOENCODING=utf-8")
	p.cmd.Stderr = stderr
	p.cmd.WaitDelay = time.Second // a child of the program may keep standard error open

	// Wait would close the pipe of StdoutPipe before its last line has been read.
	stdout, programEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer programEnd.Close()
	p.stdout, p.cmd.Stdout = stdout, programEnd
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	release, err := procgroup.Start(p.cmd, syscall.SIGKILL)
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	go p.readLines()
	go func() {
		_ = p.cmd.Wait() // ProcessState has the result
		p.kill()         // whatever it has left running
		release()
		stderr.flush()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) readLines() {
	defer close(p.lines)
	scanner := bufio.NewScanner(p.stdout)
	scanner.Buffer(nil, wire.MaxMessage)
	for scanner.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF")))
		if len(line) > 0 {
			p.lines <- bytes.Clone(line)
		}
	}
	p.readErr = scanner.Err()
}

// exchange sends a task, and returns the next line that the program prints. After an
// error the process must be stopped.
func (p *process) exchange(ctx context.Context, task []byte, timeout time.Duration) ([]byte, error) {
	p.stderr.forget()
	go func() { _, _ = p.stdin.Write(task) }() // it fails only if no answer can come
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for range timeout/tick + 1 {
		select {
		case line, open := <-p.lines:
			if open {
				return line, nil
			}
			if errors.Is(p.readErr, bufio.ErrTooLong) {
				return nil, p.readErr
			}
			return nil, errEnded
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-ticker.C:
		}
	}
	return nil, errTimeout
}

// stop ends the program's input, and kills it if it has not exited within grace. It
// returns the first line that the program printed meanwhile, or nil.
func (p *process) stop(grace time.Duration) []byte {
	_ = p.stdin.Close() // Wait may have closed it
	first := make(chan []byte)
	go func() {
		var line []byte
		for next := range p.lines {
			if line == nil {
				line = next
			}
		}
		first <- line
	}()
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.kill()
		<-p.exited
	}
	// A child that has left the process group may keep the pipe open.
	defer time.AfterFunc(time.Second, func() { _ = p.stdout.Close() }).Stop()
	defer p.stdout.Close()
	return <-first
}

func (p *process) kill() { _ = procgroup.Signal(p.cmd, syscall.SIGKILL) } // it fails if all have ended
