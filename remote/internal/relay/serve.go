package relay

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/lib/cache"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/stage"
	"github.com/trawl/trawl/remote/internal/wire"
)

// handOver is how long a worker tries to pass a message on, before it leaves the
// one that it came from with the broker.
const handOver = 20 * time.Second

// worker is a runner at a broker's queues.
type worker struct {
	Broker
	runner *stage.Runner
	// life ends a grace period after the worker is told to stop.
	life context.Context

	mu    sync.Mutex
	begun *cache.Map[bool] // fetch tasks, by id
	away  int              // queues that have no connection
}

// Serve works on the tasks at the broker at an address until ctx ends. The broker
// must be there at first; after that, it is waited for.
func Serve(ctx context.Context, address string, open Open, cfg remote.Worker) error {
	if cfg.Sink != nil {
		return errors.New("a saver takes its items over JSON-RPC, not from a broker")
	}
	runner, err := stage.New(cfg)
	if err != nil {
		return err
	}
	broker, err := connect(ctx, address, open)
	if err != nil {
		return err
	}
	defer broker.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stage.Grace, end) })()
	w := &worker{Broker: broker, runner: runner, life: life, begun: cache.New[bool](20_000)}

	var consuming sync.WaitGroup
	var queues []string
	first := make(chan error, len(runner.Meets()))
	for _, need := range runner.Meets() {
		queues = append(queues, w.For(need))
		consuming.Go(func() { w.consume(ctx, w.For(need), w.consumer(need), w.reporter(first)) })
	}
	for i := 0; i < len(queues) && err == nil && ctx.Err() == nil; i++ {
		select {
		case err = <-first:
		case <-ctx.Done():
		}
	}
	if err != nil {
		stop()
	} else if ctx.Err() == nil {
		runner.Logger.Info("taking tasks from " + strings.Join(queues, ", "))
	}
	consuming.Wait()
	return err
}

// reporter passes on how one queue's first connection went, and logs the later
// ones once for all queues.
func (w *worker) reporter(first chan<- error) func(error) {
	var begun, away bool
	return func(err error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		switch {
		case !begun:
			begun = true
			first <- err
		case err != nil && !away:
			if away, w.away = true, w.away+1; w.away == 1 {
				w.runner.Logger.Warn(fmt.Sprintf("reconnecting: %v", err))
			}
		case err == nil && away:
			if away, w.away = false, w.away-1; w.away == 0 {
				w.runner.Logger.Info("the broker is back")
			}
		}
	}
}

func (w *worker) consumer(need wire.Need) Consumer {
	capacity := w.runner.Concurrency
	if need.Stage == wire.Parsing { // enough to keep the cores busy; the rest is for other parsers
		capacity = min(capacity, 8*runtime.GOMAXPROCS(0))
	}
	return Consumer{Capacity: capacity, Handle: func(connection context.Context, body []byte, again bool) bool {
		ctx, cancel := context.WithCancel(connection)
		defer cancel()
		defer context.AfterFunc(w.life, cancel)()
		return w.handle(ctx, need, body, again) == nil
	}}
}

// handle returns nil once the broker has whatever comes of a message.
func (w *worker) handle(ctx context.Context, need wire.Need, body []byte, again bool) error {
	task := &wire.Task{}
	failure := wire.Decode(body, task)
	// A task could otherwise have a worker write to any of the broker's queues.
	answerable := task.ID != "" && w.IsInbox(task.ReplyTo)
	parsers := w.For(wire.Need{Stage: wire.Parsing})
	switch {
	case failure != nil:
	case !answerable:
		failure = wire.Malformed(fmt.Errorf(`a task needs an "id", and a "reply_to" that begins with %s`, w.Inboxes()))
	case need.Stage == wire.Fetching && task.Parse != nil && !strings.HasPrefix(task.ParseQueue, parsers):
		failure = wire.Malformed(fmt.Errorf(`a task with a parser needs a "parse_queue" that begins with %s`, parsers))
	}
	switch {
	case failure != nil:
		sending, cancel := context.WithTimeout(ctx, handOver)
		defer cancel()
		if err := w.deadLetter(sending, w.runner.Logger, w.For(need), body, failure); err != nil || !answerable {
			return err
		}
		return w.reply(ctx, task, w.runner.Reply(task.Envelope, failure))
	case !task.Expires.IsZero() && time.Now().After(task.Expires):
		return nil
	case need.Stage == wire.Parsing:
		return w.reply(ctx, task, w.runner.Parse(ctx, task))
	case again: // its request may have been made, and a turn is good for one
		return w.reply(ctx, task, w.runner.Reply(task.Envelope, errUnfinished()))
	case w.repeated(task.ID):
		return nil
	}
	return w.fetch(ctx, task)
}

func errUnfinished() *wire.Error {
	return &wire.Error{Kind: wire.Fault, Reason: wire.ReasonLost, Detail: "an earlier fetcher left it unfinished"}
}

func (w *worker) repeated(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, begun := w.begun.Get(id)
	w.begun.Put(id, true, 1)
	return begun
}

// fetch makes a task's request. It parses the page itself if it can, which spares
// the broker the body.
func (w *worker) fetch(ctx context.Context, task *wire.Task) error {
	var started func()
	var announcing sync.WaitGroup
	defer announcing.Wait()
	if task.Announce {
		started = func() {
			notice := w.runner.Reply(task.Envelope, nil)
			notice.Started = true
			announcing.Go(func() { _ = w.reply(ctx, task, notice) }) // without it, the crawl waits for the reply
		}
	}
	reply := w.runner.Fetch(ctx, task, w.runner.CanParse(task.Parse), started)
	if task.Wants(reply) {
		return w.pass(ctx, task, task.ParseQueue, task.Fetched(reply.Response))
	}
	return w.reply(ctx, task, reply)
}

func (w *worker) reply(ctx context.Context, task *wire.Task, reply *wire.Reply) error {
	return w.pass(ctx, task, task.ReplyTo, reply)
}

// pass sends what came of a task to a queue, or tells the crawl why it cannot.
func (w *worker) pass(ctx context.Context, task *wire.Task, queue string, m wire.Message) error {
	send := func(queue string, m wire.Message) error {
		body, err := wire.Encode(m)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, handOver+sendingTime(body))
		defer cancel()
		return w.publish(ctx, Message{Queue: queue, Body: body})
	}
	err := send(queue, m)
	if failure, final := errors.AsType[*wire.Error](err); final {
		err = send(task.ReplyTo, w.runner.Reply(task.Envelope, failure))
	}
	if _, final := errors.AsType[*wire.Error](err); final { // there is no telling it
		w.runner.Logger.Warn(fmt.Sprintf("dropping a task whose reply cannot be sent: %v", err))
		return nil
	}
	return err
}
