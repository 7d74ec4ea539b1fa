package engine_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/demosite"
	"github.com/trawl/trawl/store/sqlite"
)

func ExampleRun() {
	site := httptest.NewServer(demosite.Handler())
	defer site.Close()

	titles := trawl.ParserFunc(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		out.Emit("page", map[string]string{"title": page.Title()})
		out.FollowAll(page.Find("ul.cities a").Links())
		return nil
	})
	show := trawl.SinkFunc(func(_ context.Context, items []trawl.Item) error {
		for _, item := range items {
			fmt.Println(string(item.Data))
		}
		return nil
	})
	status, err := engine.Run(context.Background(), trawl.NewSpider(titles, site.URL), engine.Config{Sinks: []trawl.Sink{show}})
	fmt.Println(status.State, status.Counts.Done, err)
	// Unordered output:
	// {"title":"Cities"}
	// {"title":"Shops in Alderport"}
	// {"title":"Shops in 云溪"}
	// {"title":"Shops in 星野"}
	// {"title":"Shops in Marrowby"}
	// finished 5 <nil>
}

// A job in a store of your own can be steered and watched, and is continued by
// the next Start if the process dies.
func ExampleStart() {
	ctx := context.Background()
	site := httptest.NewServer(demosite.Handler())
	defer site.Close()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	store, err := sqlite.Open(filepath.Join(dir, "trawl.db"))
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	spider := trawl.NewSpider(trawl.ParserFunc(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		out.FollowAll(page.Links())
		return nil
	}), site.URL)
	spider.Limits.Delay = new(time.Minute)
	job, err := engine.Start(ctx, spider, engine.Config{Store: store})
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("pausing:", job.Pause(ctx))
	for status := range job.Watch(ctx, time.Minute) {
		if fmt.Println(status.State); status.State == "paused" {
			fmt.Println("resuming:", job.Resume(ctx))
			fmt.Println("stopping:", job.Stop(ctx))
		}
	}
	_, err = job.Wait()
	fmt.Println(err)
	// Output:
	// pausing: <nil>
	// paused
	// resuming: <nil>
	// stopping: <nil>
	// stopped
	// the run was stopped
}
