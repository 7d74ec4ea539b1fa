package kafka_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
	"github.com/trawl/trawl/sink/kafka"
)

var open = outboxtest.Opener(kafka.Open)

func TestMain(m *testing.M) { sinktest.Main(m, open) }

func TestAddresses(t *testing.T) {
	addr := testserver.FreeAddr(t)
	outboxtest.Malformed(t, open, map[string]string{
		"kafka://" + addr:                                            "name a topic",
		"kafka://" + addr + "/a b":                                   "name a topic",
		"kafka://ann:s3cr3t/x@" + addr + "/t":                        "%2F",
		"kafka://ann@" + addr + "/t":                                 "needs a user and a password",
		"kafka://ann:s3cr3t@" + addr + "/t?security.protocol=ssl":    "SASL_SSL",
		"kafka://" + addr + "/t?sasl.mechanisms=PLAIN":               "SASL needs a user",
		"kafka://" + addr + "/t?sasl.mechanism=GSSAPI":               "one of PLAIN",
		"kafka://" + addr + "/t?tls=true":                            "security.protocol",
		"kafka://" + addr + "/t?ssl.ca.location=/no/such/ca.pem":     "/no/such/ca.pem",
		"kafka://" + addr + "/t?sasl.password=s3cr3t&client.id=a&x=": `"x" is empty`,
	})
	outboxtest.Unusable(t, open, map[string]string{"kafka://ann:s3cr3t@" + addr + "/t": "refused"})
}

type broker struct{ *testserver.KafkaBroker }

func TestKafka(t *testing.T) {
	b := broker{testserver.Kafka(t)}
	t.Run("sign-in", b.signIn)
	t.Run("the topic's limit", b.limit)
	t.Run("a limit that the sink may not read", b.hiddenLimit)
	t.Run("frozen", func(t *testing.T) { outboxtest.Frozen(t, open, b.fresh(t)+"?delivery.timeout.ms=3000", b.Pid()) })
	sinktest.Run(t, sinktest.Backend{Open: open, Fresh: b.fresh, Read: b.read, Stream: true, Server: b, Refused: outboxtest.Text(2 << 20)})
}

func (b broker) fresh(*testing.T) string { return "kafka://" + b.Addr + "/" + rand.Text() }

func (b broker) secure(account, topic string) string {
	return "kafka://" + account + b.TLSAddr + "/" + topic + "?security.protocol=SASL_SSL&ssl.ca.location=" + b.CA
}

func (b broker) client(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Addr), kgo.MetadataMinAge(100*time.Millisecond))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// read consumes a topic up to a mark that it puts at the end of each partition.
func (b broker) read(t *testing.T, destination string) (items []trawl.Item) {
	topic := destination[strings.LastIndexByte(destination, '/')+1:]
	client := b.client(t, kgo.ConsumeTopics(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	const partitions = 3
	for i := range int32(partitions) {
		if err := client.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: i}).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	for marks := 0; marks < partitions; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatal(err)
		}
		for _, record := range fetches.Records() {
			if record.Value == nil {
				marks++
				continue
			}
			item := outboxtest.Decode(t, record.Value)
			if string(record.Key) != item.ID || string(record.Headers[0].Value) != item.Type {
				t.Errorf("item %s has the key %q and the headers %q", item.ID, record.Key, record.Headers)
			}
			items = append(items, item)
		}
	}
	return items
}

// topic makes a topic with a max.message.bytes, and denies the account one operation on it.
func (b broker) topic(t *testing.T, maxBytes int, denied kmsg.ACLOperation) string {
	name, client := rand.Text(), b.client(t)
	acl := kmsg.CreateACLsRequestCreation{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + testserver.Account, Host: "*", Operation: kmsg.ACLOperationAll, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
	deny := acl
	deny.Operation, deny.PermissionType = denied, kmsg.ACLPermissionTypeDeny
	if _, err := (&kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{acl, deny}}).RequestWith(t.Context(), client); err != nil {
		t.Fatal(err)
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: name, NumPartitions: -1, ReplicationFactor: -1,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "max.message.bytes", Value: new(fmt.Sprint(maxBytes))}},
	}}
	response, err := request.RequestWith(t.Context(), client)
	if err != nil || response.Topics[0].ErrorCode != 0 {
		t.Fatal(response, err)
	}
	// The broker learns of the topic, and of the ACLs before it, a moment later.
	for metadata := (kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}); ; time.Sleep(20 * time.Millisecond) {
		if known, err := metadata.RequestWith(t.Context(), client); err != nil {
			t.Fatal(err)
		} else if kerr.ErrorForCode(known.Topics[0].ErrorCode) == nil {
			return name
		}
	}
}

func (b broker) signIn(t *testing.T) {
	topic := rand.Text()
	for i, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "scram-sha-512"} {
		sink := outboxtest.Open(t, open, b.secure(testserver.AccountInURL, topic)+"&sasl.mechanism="+mechanism+"&compression.type=zstd")
		outboxtest.Open(t, open, b.secure(testserver.AccountInURL, topic)+"&sasl.mechanisms="+mechanism+"&compression.codec=lz4&message.timeout.ms=60000")
		outboxtest.Deliver(t, sink, sinktest.Items(i, 1), nil)
	}
	outboxtest.Count(t, b.read(t, topic), 3)
	outboxtest.Unusable(t, open, map[string]string{
		"kafka://ann:s3cr3t@" + b.Addr + "/" + topic:                                    "takes no user and password",
		b.secure("ann:s3cr3t-not@", topic):                                              "SASL_AUTHENTICATION_FAILED",
		b.secure(testserver.AccountInURL, b.topic(t, 1<<20, kmsg.ACLOperationWrite)):    "TOPIC_AUTHORIZATION_FAILED",
		"kafka://ann:s3cr3t@" + b.TLSAddr + "/" + topic + "?security.protocol=SASL_SSL": "unknown authority",
	})
}

func (b broker) limit(t *testing.T) {
	topic, items := b.topic(t, 4<<20, kmsg.ACLOperationDelete), sinktest.Items(0, 10)
	items[2].Data, items[5].Data = outboxtest.Text(3<<20), outboxtest.Text(5<<20)
	// The first of these brokers is away.
	sink := outboxtest.Open(t, open, "kafka://"+testserver.FreeAddr(t)+","+b.Addr+"/"+topic)
	outboxtest.Deliver(t, sink, items, map[int]string{5: "max.message.bytes"})
	outboxtest.Count(t, b.read(t, topic), 9)
}

func (b broker) hiddenLimit(t *testing.T) {
	topic, items := b.topic(t, 5000, kmsg.ACLOperationDescribeConfigs), sinktest.Items(0, 200)
	items[50].Data = outboxtest.Text(6000)
	sink := outboxtest.Open(t, open, b.secure(testserver.AccountInURL, topic)+"&compression.type=none")
	outboxtest.Deliver(t, sink, items, map[int]string{50: "max.message.bytes"})
	outboxtest.Count(t, b.read(t, topic), 199)
}

func BenchmarkWrite(b *testing.B) {
	sinktest.Benchmark(b, open, "kafka://"+testserver.Kafka(b).Addr+"/items")
}
