package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/remote/internal/relay"
)

const (
	// session is how long a dead worker keeps its partitions. It is a crawl's default
	// patience, so the tasks that it had are past their start-by when another gets them.
	session = 10 * time.Second
	// settling is how long a new topic is given to find its leaders.
	settling = 100 * time.Millisecond
)

var errUnhandled = errors.New("it did not take a message")

// consumer handles a topic's records side by side, and commits an offset only when
// all before it are done.
type consumer struct {
	relay.Consumer
	client *kgo.Client
	slots  chan struct{}
	fail   context.CancelCauseFunc

	mu    sync.Mutex
	owned map[int32]*partition
}

func (t *transport) Consume(ctx context.Context, queue string, c relay.Consumer) error {
	topic, inbox := place(queue)
	if _, err := t.ensure(ctx, topic); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	k := &consumer{Consumer: c, slots: make(chan struct{}, c.Capacity), fail: fail, owned: map[int32]*partition{}}
	options := []kgo.Opt{kgo.FetchMaxWait(500 * time.Millisecond)}
	if inbox >= 0 {
		end, err := t.end(ctx, topic, inbox)
		if err != nil {
			return err
		}
		k.assigned(ctx, nil, map[string][]int32{topic: {inbox}})
		options = append(options, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {inbox: kgo.NewOffset().At(end)}}))
	} else {
		options = append(options, kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic), kgo.SessionTimeout(session), kgo.HeartbeatInterval(time.Second),
			kgo.AutoCommitMarks(), kgo.AutoCommitInterval(250*time.Millisecond),
			kgo.OnPartitionsAssigned(k.assigned), kgo.OnPartitionsRevoked(k.revoked), kgo.OnPartitionsLost(k.lost))
	}
	cluster, _, err := readAddress(t.address)
	if err == nil {
		k.client, err = cluster.Connect(ctx, options...)
	}
	if err != nil {
		return err
	}
	defer k.close()
	c.Ready()
	for ctx.Err() == nil {
		fetches := k.client.PollRecords(ctx, c.Capacity)
		for _, e := range fetches.Errors() { // the client mends the others by itself
			if refusal, ok := errors.AsType[*kerr.Error](e.Err); ok && !is[*kgo.ErrGroupSession](e.Err) || refusal == kerr.GroupAuthorizationFailed {
				fail(e.Err)
			}
		}
		for record := range fetches.RecordsAll() {
			k.take(ctx, record)
		}
	}
	return context.Cause(ctx)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// end returns the offset that a partition's next record will have.
func (t *transport) end(ctx context.Context, topic string, partition int32) (offset int64, err error) {
	ctx, cancel := t.cluster.Limit(ctx)
	defer cancel()
	for err == nil {
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = partition, -1
		request := kmsg.NewPtrListOffsetsRequest()
		request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}}
		var response *kmsg.ListOffsetsResponse
		if response, err = request.RequestWith(ctx, t.client); err == nil && len(response.Topics) > 0 && len(response.Topics[0].Partitions) > 0 {
			got := response.Topics[0].Partitions[0]
			if err = kerr.ErrorForCode(got.ErrorCode); err == nil {
				return got.Offset, nil
			}
		}
		if err == nil || kerr.IsRetriable(err) {
			err = backoff.Sleep(ctx, settling)
		}
	}
	return 0, err
}

// take starts on a record once there is room, if it completes a message.
func (k *consumer) take(ctx context.Context, record *kgo.Record) {
	select {
	case k.slots <- struct{}{}:
	case <-ctx.Done():
	}
	if ctx.Err() != nil { // and no later record is taken either
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	p := k.owned[record.Partition]
	var m *message
	if p != nil {
		m = p.add(record)
	}
	if m == nil {
		<-k.slots
		return
	}
	p.handling.Go(func() {
		defer func() { <-k.slots }()
		if !k.Handle(p.ctx, m.body, false) {
			if p.ctx.Err() == nil {
				k.fail(errUnhandled)
			}
			return
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		if last := p.finish(m); last != nil && p.ctx.Err() == nil {
			k.client.MarkCommitRecords(last)
		}
	})
}

func (k *consumer) assigned(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, numbers := range topics {
		for _, number := range numbers {
			k.owned[number] = newPartition()
		}
	}
}

// release takes no more records from some partitions, and returns them.
func (k *consumer) release(topics map[string][]int32) (released []*partition) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, numbers := range topics {
		for _, number := range numbers {
			if p := k.owned[number]; p != nil {
				released = append(released, p)
				delete(k.owned, number)
			}
		}
	}
	return released
}

// revoked finishes what is under way first, or the next owner would fetch it again.
func (k *consumer) revoked(ctx context.Context, client *kgo.Client, topics map[string][]int32) {
	for _, p := range k.release(topics) {
		p.handling.Wait()
		p.abandon()
	}
	ctx, cancel := context.WithTimeout(ctx, session/2)
	defer cancel()
	_ = client.CommitMarkedOffsets(ctx) // what is not committed comes again, and is harmless
}

func (k *consumer) lost(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	for _, p := range k.release(topics) {
		p.abandon()
		p.handling.Wait()
	}
}

// close leaves the group, which revokes its partitions. An inbox has no group.
func (k *consumer) close() {
	k.client.Close()
	for _, p := range k.owned {
		p.handling.Wait()
		p.abandon()
	}
}
