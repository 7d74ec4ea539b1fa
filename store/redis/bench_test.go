package redis

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// BenchmarkPage reports the server's CPU time for a page with one new link and one
// item, by the size of a batch.
func BenchmarkPage(b *testing.B) {
	for _, batch := range []int{1, 8, 32} {
		b.Run(fmt.Sprint(batch), func(b *testing.B) {
			ctx := b.Context()
			s := openAt(b, testserver.Redis(b).URL())
			cpu := func() (seconds float64) {
				info, err := s.client.Info(ctx, "cpu").Result()
				ok(b, err)
				for _, match := range cpuField.FindAllStringSubmatch(info, -1) {
					n, _ := strconv.ParseFloat(match[1], 64)
					seconds += n
				}
				return seconds
			}
			q := newRun(b, s, pagesOn(1, 1000, ""), frontier.Policy{PerHost: batch, MaxDepth: -1})
			before, pages := cpu(), 0
			for b.Loop() {
				leases, err := q.Lease(ctx, batch)
				ok(b, err)
				results := make([]frontier.Result, len(leases))
				for i, l := range leases {
					pages++
					url := fmt.Sprintf("http://host0.test/%060d", pages)
					results[i] = frontier.Result{
						Key: l.Key, Token: l.Token, State: frontier.PageDone, Children: []frontier.Entry{{Key: frontier.NewKey(url), Host: l.Host, URL: url}},
						Items: []frontier.Item{{ID: l.Key, Type: "page", URL: url, Data: make([]byte, 100)}},
					}
				}
				for _, l := range leases {
					q.Release(l.Slot, frontier.Feedback{})
				}
				ok(b, q.Commit(ctx, results))
			}
			b.ReportMetric(1e6*(cpu()-before)/float64(pages), "server-µs/page")
		})
	}
}

var cpuField = regexp.MustCompile(`used_cpu_(?:sys|user):([\d.]+)`)
