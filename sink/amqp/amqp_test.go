package amqp_test

import (
	"crypto/rand"
	"strings"
	"testing"

	client "github.com/rabbitmq/amqp091-go"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/amqp"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
)

var open = outboxtest.Opener(amqp.Open)

func TestMain(m *testing.M) { sinktest.Main(m, open) }

func TestAddresses(t *testing.T) {
	base := "amqp://ann:s3cr3t@" + testserver.FreeAddr(t)
	outboxtest.Malformed(t, open, map[string]string{
		base:                                        "either ?queue=NAME or ?exchange=NAME",
		base + "?queue=a&exchange=b":                "either",
		base + "?qeue=a":                            `unknown option "qeue"`,
		base + "?queue=a&routing_key=b":             "goes with exchange",
		base + "?queue=a&cacertfile=ca.pem":         "does not ask for TLS",
		base + "?queue=" + strings.Repeat("q", 256): "255 bytes",
	})
	outboxtest.Unusable(t, open, map[string]string{base + "?queue=a": "refused"})
}

type broker struct{ *testserver.RabbitBroker }

func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	b := broker{testserver.RabbitMQ(t)}
	t.Run("sign-in", b.signIn)
	t.Run("an exchange", b.exchange)
	t.Run("a queue that is deleted", b.deleted)
	t.Run("a queue that is deleted between two processes", b.deletedMeanwhile)
	t.Run("a queue that is full", b.full)
	t.Run("an item that is too large", b.tooLarge)
	t.Run("frozen", func(t *testing.T) { outboxtest.Frozen(t, open, b.fresh(t)+"&timeout=3s", b.Pid()) })
	sinktest.Run(t, sinktest.Backend{Open: open, Fresh: b.fresh, Read: b.read, Stream: true, Server: crashing{b, t}, Refused: outboxtest.Text(17 << 20)})
}

// crashing declares a queue of no importance before a kill. Once in about twenty kills,
// RabbitMQ 3.10 comes back without the last queue that was declared, although both it
// and its confirmed messages were on disk.
type crashing struct {
	broker
	t *testing.T
}

func (c crashing) Kill() {
	_, err := c.channel(c.t).QueueDeclare(rand.Text(), true, false, false, false, nil)
	if err != nil {
		c.t.Error(err)
	}
	c.broker.Kill()
}

func (b broker) fresh(*testing.T) string { return "amqp://" + b.Addr + "?queue=" + rand.Text() }

func queueOf(destination string) string {
	return destination[strings.LastIndexByte(destination, '=')+1:]
}

func (b broker) channel(t *testing.T) *client.Channel {
	conn, err := client.Dial("amqp://" + b.Addr)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	check(t, err)
	return ch
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b broker) read(t *testing.T, destination string) (items []trawl.Item) {
	for ch := b.channel(t); ; {
		message, ok, err := ch.Get(queueOf(destination), true)
		if check(t, err); !ok {
			return items
		}
		item := outboxtest.Decode(t, message.Body)
		if message.MessageId != item.ID || message.Type != item.Type || message.DeliveryMode != client.Persistent {
			t.Errorf("item %s came as %s %q in mode %d", item.ID, message.Type, message.MessageId, message.DeliveryMode)
		}
		items = append(items, item)
	}
}

func (b broker) signIn(t *testing.T) {
	// The first of these hosts is away.
	secure := "amqps://" + testserver.AccountInURL + testserver.FreeAddr(t) + "," + b.TLSAddr + "/%2f?"
	destination := secure + "cacertfile=" + b.CA + "&queue_type=quorum&queue=secure"
	outboxtest.Deliver(t, outboxtest.Open(t, open, destination), sinktest.Items(0, 3), nil)
	outboxtest.Count(t, b.read(t, destination), 3)
	_, err := b.channel(t).QueueDeclare("secure", true, false, false, false, client.Table{"x-queue-type": "quorum"})
	check(t, err)

	base := "amqp://" + testserver.AccountInURL + b.Addr
	outboxtest.Unusable(t, open, map[string]string{
		"amqp://" + b.TLSAddr + "?queue=q":             "write amqps://",
		secure + "queue=q":                             "unknown authority",
		"amqp://ann:s3cr3t-not@" + b.Addr + "?queue=q": "(403)",
		base + "/nowhere?queue=q":                      "vhost",
		base + "/readonly?queue=q":                     "ACCESS_REFUSED",
		base + "?exchange=nowhere":                     "no exchange 'nowhere'",
	})
}

func (b broker) exchange(t *testing.T) {
	ch, items := b.channel(t), sinktest.Items(0, 5)
	_, err := ch.QueueDeclare("pages", true, false, false, false, nil)
	check(t, err)
	check(t, ch.QueueBind("pages", sinktest.Type, "amq.direct", false, nil))
	items[1].Type, items[3].ID = "unbound", strings.Repeat("i", 256)
	base := "amqp://" + b.Addr + "?exchange=amq.direct"
	outboxtest.Deliver(t, outboxtest.Open(t, open, base), items, map[int]string{1: `no queue for the key "unbound"`, 3: "255 bytes"})
	outboxtest.Count(t, b.read(t, "pages"), 3)

	outboxtest.Deliver(t, outboxtest.Open(t, open, base+"&routing_key="+sinktest.Type), items[:2], nil)
	outboxtest.Count(t, b.read(t, "pages"), 2)

	// The same batch arrives once the exchange has a queue for it.
	sink := outboxtest.Open(t, open, base+"&routing_key=late")
	outboxtest.Deliver(t, sink, items[:2], map[int]string{0: "no queue", 1: "no queue"})
	check(t, ch.QueueBind("pages", "late", "amq.direct", false, nil))
	outboxtest.Deliver(t, sink, items[:2], nil)
	outboxtest.Count(t, b.read(t, "pages"), 2)
}

func (b broker) deleted(t *testing.T) {
	destination := b.fresh(t)
	sink := outboxtest.Open(t, open, destination)
	_, err := b.channel(t).QueueDelete(queueOf(destination), false, false, false)
	check(t, err)
	outboxtest.Deliver(t, sink, sinktest.Items(0, 10), nil)
	outboxtest.Count(t, b.read(t, destination), 10)

	// Now that it has taken items, they may have gone with it.
	_, err = b.channel(t).QueueDelete(queueOf(destination), false, false, false)
	check(t, err)
	more := sinktest.Items(10, 5)
	if err = sink.Write(t.Context(), more); outboxtest.Retries(err) {
		err = sink.Write(t.Context(), more)
	}
	if err == nil || outboxtest.Retries(err) || !strings.Contains(err.Error(), "sends them all again") {
		t.Fatalf("Write gave %v; want a halt that tells of the loss", err)
	}
	outboxtest.Deliver(t, sink, more, nil)
	outboxtest.Count(t, b.read(t, destination), len(more))
}

func (b broker) full(t *testing.T) {
	destination, items := b.fresh(t), sinktest.Items(0, 25)
	_, err := b.channel(t).QueueDeclare(queueOf(destination), true, false, false, false, client.Table{"x-max-length": 10, "x-overflow": "reject-publish"})
	check(t, err)
	sink := outboxtest.Open(t, open, destination)
	var arrived []trawl.Item
	for range 2 {
		if err := sink.Write(t.Context(), items); !outboxtest.Retries(err) {
			t.Fatalf("Write gave %v; want a retry", err)
		}
		arrived = append(arrived, b.read(t, destination)...)
	}
	outboxtest.Deliver(t, sink, items, nil)
	outboxtest.Count(t, append(arrived, b.read(t, destination)...), 25)
}

func (b broker) tooLarge(t *testing.T) {
	destination, items := b.fresh(t), sinktest.Items(0, 10)
	items[4].Data = outboxtest.Text(16 << 20)
	outboxtest.Deliver(t, outboxtest.Open(t, open, destination), items, map[int]string{4: "larger than"})
	outboxtest.Count(t, b.read(t, destination), 9)
}

func TestBrokerThatIsShortOfMemory(t *testing.T) {
	t.Parallel()
	b := testserver.RabbitMQ(t, "vm_memory_high_watermark.absolute = 1MB")
	outboxtest.Unusable(t, open, map[string]string{"amqp://" + b.Addr + "?queue=q&timeout=5s": "busy: the broker is low on memory"})
}

func BenchmarkWrite(b *testing.B) {
	sinktest.Benchmark(b, open, "amqp://"+testserver.RabbitMQ(b).Addr+"?queue=items")
}

func (b broker) deletedMeanwhile(t *testing.T) {
	destination := b.fresh(t)
	first := outboxtest.Open(t, open, destination)
	outboxtest.Deliver(t, first, sinktest.Items(0, 1), nil)
	delivery := trawl.Delivery{Checkpoint: first.(trawl.Resumer).Checkpoint()}
	for _, want := range []bool{true, false} {
		resumed, err := outboxtest.Open(t, open, destination).(trawl.Resumer).Begin(t.Context(), delivery)
		if resumed != want || err != nil {
			t.Errorf("resumed: %v, %v; want %v", resumed, err, want)
		}
		_, err = b.channel(t).QueueDelete(queueOf(destination), false, false, false)
		check(t, err)
	}
}
