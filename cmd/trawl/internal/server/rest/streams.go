package rest

import (
	"fmt"
	"mime"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/trawl/trawl/cmd/trawl/internal/server/problem"
	"github.com/trawl/trawl/internal/lib/jsonl"
)

// heartbeat is how often a quiet stream shows a proxy that it is alive.
const heartbeat = 15 * time.Second

var downloadTypes = map[string]string{"jsonl": "application/x-ndjson", "csv": "text/csv; charset=utf-8"}

// download answers with all of a job's items as one file.
func (a api) download(c *gin.Context, format string) error {
	w, err := window(c, "format", "run")
	if err != nil {
		return err
	}
	name := c.Param("name")
	file := name
	if w.Run > 0 {
		file = fmt.Sprintf("%s-run-%d", name, w.Run)
	}
	c.Header("Content-Type", downloadTypes[format])
	c.Header("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file + "." + format}))
	return a.Supervisor.Results.Download(c.Request.Context(), name, w.Run, format, c.Writer)
}

// events sends a job's status at each change, until its run has ended.
func (a api) events(c *gin.Context) error {
	var sending sync.Mutex
	send := func(text string) {
		sending.Lock()
		defer sending.Unlock()
		fmt.Fprint(c.Writer, text) // if the client has gone, the request's context ends
		c.Writer.Flush()
	}
	var beating sync.WaitGroup
	defer beating.Wait()
	over := make(chan struct{})
	defer close(over)

	begun := false
	for status, err := range a.Supervisor.Reports.Watch(c.Request.Context(), a.Streams, c.Param("name")) {
		switch {
		case err != nil && !begun:
			return err
		case err != nil:
			send(event("problem", problem.Of(err)))
			return nil
		case !begun:
			begun = true
			c.Header("Content-Type", "text/event-stream")
			c.Header("X-Accel-Buffering", "no") // or nginx holds the events back
			beating.Go(func() { beat(over, send) })
		}
		send(event("status", status))
	}
	return nil
}

func event[T any](name string, value T) string {
	line, _ := jsonl.Append(nil, value) // text and numbers alone
	return fmt.Sprintf("event: %s\ndata: %s\n", name, line)
}

func beat(over <-chan struct{}, send func(string)) {
	for tick := time.Tick(heartbeat); ; {
		select {
		case <-tick:
			send(":\n\n")
		case <-over:
			return
		}
	}
}
