package stage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/remote/internal/wire"
)

// saver has a sink open for each job that is being delivered.
type saver struct {
	mu   sync.Mutex
	jobs map[string]*delivery
}

// delivery is a sink and the place in a run that it is at.
type delivery struct {
	mu         sync.Mutex
	sink       trawl.Sink // nil while none is open
	started    time.Time
	checkpoint []byte
	used       time.Time
}

// idleAfter is when a delivery makes way for another job's, which may need its file.
// Should its crawl come back, it is opened again at its checkpoint.
const idleAfter = 30 * time.Second

// Save gives a batch to the worker's sink.
func (r *Runner) Save(ctx context.Context, batch *wire.Batch) *wire.Receipt {
	if err := frontier.CheckName(batch.Job); err != nil {
		return &wire.Receipt{Error: wire.Malformed(err)}
	}
	items := make([]trawl.Item, len(batch.Items))
	for i, raw := range batch.Items {
		item := &items[i]
		if json.Unmarshal(raw, item) != nil || item.ID == "" || item.Type == "" || !bytes.HasPrefix(item.Data, []byte("{")) {
			return &wire.Receipt{Error: wire.Malformed(fmt.Errorf("item %d needs a type, an id, and an object as its data", i))}
		}
	}
	if batch.Begin {
		r.saver.closeIdle()
	}
	var receipt *wire.Receipt
	failure := r.withDelivery(ctx, batch.Job, func(d *delivery) (err error) {
		receipt, err = r.save(ctx, d, batch, items)
		if err == nil && batch.Outcome != nil {
			d.close()
		}
		return err
	})
	if failure != nil {
		return &wire.Receipt{Error: failure}
	}
	return receipt
}

// withDelivery calls use while no other call has the job's delivery.
func (r *Runner) withDelivery(ctx context.Context, job string, use func(*delivery) error) *wire.Error {
	d := r.saver.delivery(job)
	d.mu.Lock()
	defer d.mu.Unlock()
	defer func() { d.used = time.Now() }()
	_, err := guarded("sink panic", func() (struct{}, error) { return struct{}{}, use(d) })
	if err == nil {
		return nil
	}
	failure := wire.ErrorOf(err, wire.Failed, "the saver's output failed")
	if ctx.Err() != nil {
		failure = stopped()
	}
	r.Logger.Warn(fmt.Sprintf("saving the items of %s: %v", job, failure))
	// A sink that asks for a retry may remember how far it came. After any other
	// failure, only opening it again puts it back at the checkpoint.
	if failure.Kind != wire.Retry {
		d.close()
	}
	return failure
}

// seek makes sure that the delivery's sink is open and at the batch's checkpoint.
func (r *Runner) seek(ctx context.Context, d *delivery, batch *wire.Batch) (startOver bool, err error) {
	// A batch that comes again, its receipt having been lost, has an older checkpoint.
	if !batch.Begin && d.sink != nil && d.started.Equal(batch.Started) && bytes.Equal(d.checkpoint, batch.Checkpoint) {
		return false, nil
	}
	resumed, err := r.begin(ctx, d, batch)
	if err != nil {
		d.close()
		return false, err
	}
	if !resumed && !batch.Begin && batch.Checkpoint != nil {
		return false, errors.New("it no longer has the earlier items; continue the run, and they are sent again")
	}
	return !resumed, nil
}

func (r *Runner) save(ctx context.Context, d *delivery, batch *wire.Batch, items []trawl.Item) (*wire.Receipt, error) {
	startOver, err := r.seek(ctx, d, batch)
	if err != nil {
		return nil, err
	}
	receipt := &wire.Receipt{StartOver: startOver}
	if len(items) > 0 {
		var rejections trawl.Rejections
		if err := d.sink.Write(ctx, items); err != nil && !errors.As(err, &rejections) {
			return nil, err
		}
		for _, i := range slices.Sorted(maps.Keys(rejections)) {
			receipt.Rejected = append(receipt.Rejected, wire.Rejection{Index: i, Reason: fmt.Sprint(rejections[i])})
		}
		if resumer, ok := d.sink.(trawl.Resumer); ok {
			d.checkpoint = resumer.Checkpoint()
		}
		r.Logger.Debug("saved", "job", batch.Job, "items", len(items)-len(rejections))
	}
	receipt.Checkpoint = d.checkpoint
	if publisher, ok := d.sink.(trawl.Publisher); ok && batch.Outcome != nil {
		outcome := trawl.Outcome(*batch.Outcome)
		if outcome.State != "" { // else the items were only exported
			outcome.Job, outcome.Run, outcome.Started = batch.Job, batch.Run, batch.Started
		}
		return receipt, publisher.Publish(ctx, outcome)
	}
	return receipt, nil
}

func (r *Runner) begin(ctx context.Context, d *delivery, batch *wire.Batch) (resumed bool, err error) {
	d.close()
	sink, err := r.Sink(ctx)
	if err != nil { // it opened when the worker began, so its server may only be away
		return false, &trawl.Error{Reason: "unavailable", Err: err, Retry: true}
	}
	d.sink, d.started, d.checkpoint = sink, batch.Started, nil
	resumer, ok := sink.(trawl.Resumer)
	if !ok {
		return batch.Checkpoint == nil, nil
	}
	resumed, err = resumer.Begin(ctx, trawl.Delivery{Job: batch.Job, Run: batch.Run, Started: batch.Started, Checkpoint: batch.Checkpoint})
	if resumed {
		d.checkpoint = batch.Checkpoint
	}
	return resumed, err
}

func (s *saver) closeIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.jobs {
		if d.mu.TryLock() {
			if time.Since(d.used) > idleAfter {
				d.close()
			}
			d.mu.Unlock()
		}
	}
}

func (s *saver) delivery(job string) *delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs == nil {
		s.jobs = map[string]*delivery{}
	}
	if s.jobs[job] == nil {
		s.jobs[job] = &delivery{}
	}
	return s.jobs[job]
}

func (d *delivery) close() {
	if closer, ok := d.sink.(io.Closer); ok {
		_ = closer.Close() // a sink reports all that matters as it is written to
	}
	d.sink = nil
}

// Close closes the sinks of the runs that have not ended.
func (r *Runner) Close() {
	r.saver.mu.Lock()
	defer r.saver.mu.Unlock()
	for _, d := range r.saver.jobs {
		d.mu.Lock()
		d.close()
		d.mu.Unlock()
	}
}
