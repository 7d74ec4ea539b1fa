package server

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/internal/testing/testsite"
)

// BenchmarkStatusOf100Jobs asks for a job's status 200 times a second while 100 jobs
// crawl a site each: at the default limits, and then ten times as fast.
// An answer is timed from when its request was due, so a stall counts against
// each request that it holds up. The sites and the client share the server's process.
func BenchmarkStatusOf100Jobs(b *testing.B) {
	const jobs, interval = 100, 5 * time.Millisecond
	for _, delay := range []string{"250ms", "25ms"} {
		b.Run("delay="+delay, func(b *testing.B) {
			s := serve(b, open)
			// The sites answer once all jobs are there, so that the first do not hold up the last.
			sites, ready := make([]*testsite.Site, jobs), make(chan struct{})
			for i := range sites {
				sites[i] = testsite.Serve(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					select {
					case <-ready:
						testsite.Tree(1<<30)(w, r)
					case <-r.Context().Done():
					}
				}))
			}
			s.jobs()
			idle, before := goleak.IgnoreCurrent(), runtime.NumGoroutine()
			for i, site := range sites {
				s.Create(strings.Replace(apitest.Job(fmt.Sprint(i), site.URL+"/0"), "0s", delay, 1))
			}
			close(ready)
			done := func() (pages int64) {
				for _, job := range s.jobs() {
					if pages += job.Counts.Done; job.State != "running" {
						b.Fatalf("%+v", job)
					}
				}
				return pages
			}
			time.Sleep(time.Second) // for the jobs to get going

			client := s.API // it keeps its connections, as a dashboard does
			client.Client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: jobs}}
			var took []time.Duration
			pages, began, answers := done(), time.Now(), make(chan time.Duration, 1<<16)
			var asked int
			for ; b.Loop(); asked++ {
				due, job := began.Add(time.Duration(asked)*interval), fmt.Sprint(asked%jobs)
				time.Sleep(time.Until(due))
				go func() {
					defer func() { answers <- time.Since(due) }()
					client.Status(job)
				}()
			}
			for range asked {
				took = append(took, <-answers)
			}
			b.ReportMetric(float64(done()-pages)/time.Since(began).Seconds(), "pages/s")
			slices.Sort(took)
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(0, "ns/op")

			var stopping sync.WaitGroup
			for i := range sites {
				stopping.Go(func() { s.Move(fmt.Sprint(i), "stop") })
			}
			stopping.Wait()
			// The server is still up: the jobs alone must have left nothing.
			testsite.Eventually(b, "the jobs' goroutines to end", func() bool {
				client.Client.CloseIdleConnections()
				http.DefaultClient.CloseIdleConnections()
				return goleak.Find(idle) == nil
			})
			b.ReportMetric(float64(max(0, runtime.NumGoroutine()-before)), "goroutines-left")
		})
	}
}
