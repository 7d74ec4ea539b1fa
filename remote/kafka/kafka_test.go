package kafka

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/remote/internal/carriertest"
)

func TestMain(m *testing.M) { carriertest.Main(m, carriertest.Broker(open, "")) }

func TestKafka(t *testing.T) {
	server := testserver.Kafka(t)
	c := carriertest.Broker(open, "kafka://"+server.Addr+"/PREFIX?num.partitions=2&delivery.timeout.ms=180000")
	c.Restart = func(t *testing.T) { server.Kill(); server.Start(t) }
	carriertest.Run(t, c)
}

func TestPartsAndOffsets(t *testing.T) {
	p, now, offset := newPartition(), time.Now(), int64(-1)
	add := func(key, part, value string) *message {
		offset++
		r := &kgo.Record{Key: []byte(key), Value: []byte(value), Offset: offset, Timestamp: now}
		if part != "" {
			r.Headers = []kgo.RecordHeader{{Key: partHeader, Value: []byte(part)}}
		}
		return p.add(r)
	}
	if add("tail", "2/2", "x") != nil || add("a", "1/2", "he") != nil {
		t.Fatal("a part passed for a message")
	}
	plain := add("b", "", "plain")
	if last := p.finish(plain); last == nil || last.Offset != 0 {
		t.Errorf("%+v may be committed, with the message at 1 unfinished", last)
	}
	if add("cut", "1/2", "x") != nil || add("a", "1/2", "he") != nil {
		t.Fatal("a part passed for a message")
	}
	whole := add("a", "2/2", "llo")
	if string(whole.body) != "hello" || p.finish(whole).Offset != 2 {
		t.Errorf("the parts gave %+v", whole)
	}
	now = now.Add(2 * maxGap)
	if last := p.finish(add("c", "", "later")); last.Offset != offset || len(p.partial) > 0 {
		t.Errorf("a message that was cut short holds the offset at %d", last.Offset)
	}
}
