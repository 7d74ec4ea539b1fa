package outbox_test

import (
	"context"
	"errors"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/sink/internal/outbox"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
)

func TestARefusedBatchArrivesWhenItIsOfferedAgain(t *testing.T) {
	for name, refuse := range map[string]outbox.Send{
		"each request is refused": func(context.Context, []*outbox.Message) error {
			return outbox.Refused{Err: errors.New("bad signature")}
		},
		"some are refused, and then the run is halted": func(_ context.Context, messages []*outbox.Message) error {
			messages[0].Settle(errors.New("no queue"))
			return errors.New("no right")
		},
	} {
		t.Run(name, func(t *testing.T) {
			box, items := outbox.Outbox{MaxItems: 5, MaxBytes: 1 << 20}, sinktest.Items(0, 12)
			if box.Write(t.Context(), items, refuse) == nil {
				t.Fatal("Write reported no failure")
			}
			var arrived []trawl.Item
			err := box.Write(t.Context(), items, func(_ context.Context, messages []*outbox.Message) error {
				for _, m := range messages {
					arrived = append(arrived, outboxtest.Decode(t, m.Body))
				}
				return nil
			})
			if err != nil {
				t.Error(err)
			}
			outboxtest.Count(t, arrived, len(items))
		})
	}
}
