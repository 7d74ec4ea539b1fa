// Package kafka carries a crawl's tasks to workers through Kafka.
//
// An address is kafka://user:password@host,host/PREFIX, with options as the Kafka
// sink has them. The topics' names begin with the prefix, "trawl" if there is none.
// The option num.partitions is for the topics that have to be made, and bounds how
// many workers can share each.
package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	random "math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/kafkaconn"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/relay"
	"github.com/trawl/trawl/remote/internal/wire"
)

const (
	defaultPartitions = 12
	// partSize is within the 1 MB that brokers and clients take by default.
	partSize = 900_000
)

// Dial returns a client whose tasks go to the workers at the cluster.
func Dial(ctx context.Context, address string, cfg remote.Config) (*remote.Client, error) {
	return relay.Dial(ctx, address, open, cfg)
}

// Serve works on the cluster's tasks until ctx ends.
func Serve(ctx context.Context, address string, worker remote.Worker) error {
	return relay.Serve(ctx, address, open, worker)
}

// transport has a topic and a consumer group of the same name for each queue. An
// inbox is TOPIC:PARTITION, in a topic that all crawls share, so a crawl that is
// killed leaves nothing behind.
type transport struct {
	address address.Address
	cluster *kafkaconn.Cluster
	names   relay.Names
	client  *kgo.Client
	// partitions is for new topics, and inboxes is how many the one for replies has.
	partitions, inboxes int
	known               sync.Map // the topics that exist
}

func open(ctx context.Context, text string) (_ relay.Transport, _ relay.Names, err error) {
	a, err := address.Parse(text, "kafka")
	if err != nil {
		return nil, "", err
	}
	t := &transport{}
	if t.names, err = relay.NewNames(a.Name()); err != nil {
		return nil, "", err
	}
	a.Path = string(t.names)
	t.address = a
	if t.cluster, t.partitions, err = readAddress(a); err != nil {
		return nil, "", err
	}
	t.client, err = t.cluster.Connect(ctx, kgo.ProducerLinger(0), kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(partitioner)))
	if err != nil {
		return nil, "", err
	}
	if t.inboxes, err = t.ensure(ctx, t.names.Inboxes()); err != nil {
		t.Close()
		return nil, "", err
	}
	return t, t.names, nil
}

// readAddress is called for each client, since a client writes to its options.
func readAddress(a address.Address) (_ *kafkaconn.Cluster, partitions int, _ error) {
	o := a.Options()
	partitions = min(o.Count("num.partitions", defaultPartitions), 1<<20)
	cluster, err := kafkaconn.New(a, o)
	return cluster, partitions, err
}

// partitioner keeps the parts of a message together.
func partitioner(string) func(*kgo.Record, int) int {
	return func(r *kgo.Record, n int) int {
		if r.Partition >= 0 {
			return int(r.Partition) % n
		}
		return int(crc32.ChecksumIEEE(r.Key)>>1) % n
	}
}

// ensure makes a topic if there is none, and returns how many partitions it has.
func (t *transport) ensure(ctx context.Context, topic string) (int, error) {
	ctx, cancel := t.cluster.Limit(ctx)
	defer cancel()
	for {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
		response, err := request.RequestWith(ctx, t.client)
		if err != nil {
			return 0, err
		}
		for _, found := range response.Topics {
			if err = kerr.ErrorForCode(found.ErrorCode); err == nil && len(found.Partitions) > 0 {
				t.known.Store(topic, true)
				return len(found.Partitions), nil
			}
		}
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = t.create(ctx, topic)
		}
		if err == nil || kerr.IsRetriable(err) {
			err = backoff.Sleep(ctx, settling)
		}
		if err != nil {
			return 0, fmt.Errorf("topic %s: %w", topic, err)
		}
	}
}

func (t *transport) create(ctx context.Context, topic string) error {
	made := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: 1, ReplicationFactor: -1}
	if topic != t.names.Dead() { // a task is of no use for long, and holds cookies
		made.NumPartitions = int32(t.partitions)
		made.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "retention.ms", Value: new("3600000")}, {Name: "segment.ms", Value: new("600000")}}
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, made)
	response, err := request.RequestWith(ctx, t.client)
	if err == nil && len(response.Topics) > 0 {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

func (t *transport) NewInbox() string {
	return t.names.Inboxes() + ":" + strconv.Itoa(random.IntN(t.inboxes))
}

// place returns a queue's topic, and its partition or -1.
func place(queue string) (topic string, partition int32) {
	topic, number, _ := strings.Cut(queue, ":")
	n, err := strconv.ParseInt(number, 10, 32)
	if err != nil {
		return topic, -1
	}
	return topic, int32(n)
}

func (t *transport) Publish(ctx context.Context, m relay.Message) error {
	topic, partition := place(m.Queue)
	if t.names.IsInbox(topic) && topic != t.names.Inboxes() {
		return nil
	}
	if _, known := t.known.Load(topic); !known {
		if _, err := t.ensure(ctx, topic); errors.Is(err, kerr.InvalidTopicException) {
			return wire.Malformed(err)
		} else if err != nil {
			return err
		}
	}
	key, parts := []byte(rand.Text()), slices.Collect(slices.Chunk(m.Body, partSize))
	records := make([]*kgo.Record, max(len(parts), 1))
	for i := range records {
		r := &kgo.Record{Topic: topic, Partition: partition, Key: key, Value: m.Body}
		if len(parts) > 1 {
			r.Value, r.Headers = parts[i], []kgo.RecordHeader{{Key: partHeader, Value: fmt.Appendf(nil, "%d/%d", i+1, len(parts))}}
		} else if m.Dead != "" {
			r.Headers = []kgo.RecordHeader{{Key: "error", Value: []byte(m.Dead)}}
		}
		records[i] = r
	}
	err := t.client.ProduceSync(ctx, records...).FirstErr()
	switch {
	case errors.Is(err, kerr.MessageTooLarge):
		return wire.TooLarge(len(m.Body), fmt.Errorf("the topic %s must take records of 1 MB: %w", topic, err))
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.UnknownTopicID):
		t.known.Delete(topic)
		t.client.PurgeTopicsFromProducing(topic)
	}
	return err
}

func (t *transport) Consumers(ctx context.Context, queue string) (bool, error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{queue}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil || len(response.Groups) == 0 {
		return false, err
	}
	group := response.Groups[0]
	if err = kerr.ErrorForCode(group.ErrorCode); errors.Is(err, kerr.GroupIDNotFound) {
		err = nil
	}
	return len(group.Members) > 0, err
}

func (t *transport) Close() { t.client.Close() }
