// Package program makes a parser of a local program, in any language.
//
// The program reads one task from each line of its standard input, and prints one reply
// for each on a line of its standard output. docs/protocol.md describes the messages.
// Its processes start when they are first needed, one for each page that is being parsed.
// One that dies or hangs fails only its own page.
package program

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/remote/internal/wire"
)

// The reasons for which a program fails a page.
const (
	reasonFailed   = "program failed"
	reasonTimeout  = "program timeout"
	reasonBadReply = "bad reply from program"
)

// maxHeldBack is how many unflushed replies in a row make the other pages fail at once,
// so that they do not all wait for the timeout. One alone may only have been slow.
const maxHeldBack = 3

// Config sets up a Parser. The zero value is ready.
type Config struct {
	// Timeout is how long the program may take over one page: 30s.
	Timeout time.Duration
	// Logger gets each line of the program's standard error. If it is nil, the default logger does.
	Logger *slog.Logger
	// Mask, if set, removes secrets from the program's text before it is logged or quoted.
	Mask func(string) string
}

// Parser is a [trawl.Parser] that passes pages to a program.
type Parser struct {
	command Command
	cfg     Config
	lastID  atomic.Uint64
	// heldBack counts the replies in a row that came only when the input had ended.
	heldBack atomic.Int64

	mu     sync.Mutex
	idle   []*process
	closed bool
}

// New checks that the program exists, and does not start it.
func New(command Command, cfg Config) (*Parser, error) {
	if err := command.Check(); err != nil {
		return nil, err
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, 30*time.Second)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	if cfg.Mask == nil {
		cfg.Mask = func(text string) string { return text }
	}
	return &Parser{command: command, cfg: cfg}, nil
}

// Close ends the input of each process, and kills those that do not exit.
func (p *Parser) Close() error {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	var stopping sync.WaitGroup
	for _, proc := range idle {
		stopping.Go(func() {
			if line := proc.stop(exitTime); line != nil {
				p.cfg.Logger.Warn("a parser's program printed a line that is no reply; print all other text to standard error",
					slog.String("program", p.command.String()), slog.String("line", p.quote(line)))
			}
		})
	}
	stopping.Wait()
	return nil
}

// Parse implements [trawl.Parser].
func (p *Parser) Parse(ctx context.Context, page *trawl.Response, out *trawl.Output) error {
	if p.heldBack.Load() >= maxHeldBack {
		return p.flushError()
	}
	id := strconv.FormatUint(p.lastID.Add(1), 10)
	task, err := encodeTask(id, page)
	if err != nil {
		return err
	}
	reply, err := p.call(ctx, id, task)
	if err != nil {
		return err
	}
	return apply(reply, page, out)
}

func (p *Parser) call(ctx context.Context, id string, task []byte) (*wire.Reply, error) {
	for {
		proc, reused, err := p.acquire()
		if err != nil {
			return nil, &trawl.Error{Reason: reasonFailed, Err: fmt.Errorf("cannot run %q: %w", p.command, err)}
		}
		line, err := proc.exchange(ctx, task, p.cfg.Timeout)
		switch {
		case err == nil:
			return p.accept(proc, id, line)
		case errors.Is(err, errTimeout):
			return nil, p.stopSilent(proc, id)
		case errors.Is(err, bufio.ErrTooLong):
			proc.stop(0)
			return nil, &trawl.Error{Reason: wire.ReasonTooLarge, Err: fmt.Errorf("the reply of %s: %w", p.command, wire.ErrMaxMessage)}
		case !errors.Is(err, errEnded):
			proc.stop(0)
			return nil, err
		}
		proc.stop(exitTime)
		// One that reports no error may have exited, or been killed, before it got this page.
		if !reused || proc.cmd.ProcessState.ExitCode() > 0 {
			return nil, p.exitError(proc)
		}
	}
}

// accept reads a reply. After a bad one, the process's later lines cannot be trusted.
func (p *Parser) accept(proc *process, id string, line []byte) (*wire.Reply, error) {
	reply, err := decodeReply(id, line)
	if err != nil {
		proc.stop(0)
		return nil, &trawl.Error{Reason: reasonBadReply, Err: fmt.Errorf("%s printed %#q: %w", p.command, p.quote(line), err)}
	}
	p.heldBack.Store(0)
	p.release(proc)
	return reply, nil
}

// stopSilent stops a process that has not answered in time, and says why it did not.
func (p *Parser) stopSilent(proc *process, id string) error {
	late := proc.stop(time.Second)
	if _, err := decodeReply(id, late); err != nil {
		return &trawl.Error{Reason: reasonTimeout, Err: fmt.Errorf("%s gave no reply in %v", p.command, p.cfg.Timeout)}
	}
	p.heldBack.Add(1)
	return p.flushError()
}

func (p *Parser) flushError() error {
	cause := fmt.Errorf("%s replies only when its input ends; it must read one line at a time, and flush its output after each reply", p.command)
	return &trawl.Error{Reason: reasonTimeout, Err: cause}
}

func (p *Parser) exitError(proc *process) error {
	text := fmt.Sprintf("%s ended without a reply (%v)", p.command, proc.cmd.ProcessState)
	if tail := proc.stderr.tail(); tail != "" {
		text += ": " + tail
	}
	return &trawl.Error{Reason: reasonFailed, Err: errors.New(text)}
}

func (p *Parser) quote(line []byte) string { return wire.Clip(p.cfg.Mask(string(line)), quotedLength) }

// acquire returns an idle process, or else starts one.
func (p *Parser) acquire() (proc *process, reused bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, false, errors.New("its parser is closed")
	}
	if last := len(p.idle) - 1; last >= 0 {
		proc, p.idle = p.idle[last], p.idle[:last]
		return proc, true, nil
	}
	prefix := p.command.String() + ": "
	proc, err = start(p.command, &errorLog{mask: p.cfg.Mask, print: func(line string) { p.cfg.Logger.Info(prefix + line) }})
	return proc, false, err
}

func (p *Parser) release(proc *process) {
	p.mu.Lock()
	closed := p.closed
	if !closed {
		p.idle = append(p.idle, proc)
	}
	p.mu.Unlock()
	if closed {
		proc.stop(0)
	}
}
