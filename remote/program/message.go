package program

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/remote/internal/wire"
)

// encodeTask returns the line that asks for a page to be parsed.
func encodeTask(id string, page *trawl.Response) ([]byte, error) {
	req := cmp.Or(page.Request, &trawl.Request{})
	response := &wire.Response{Status: page.Status, Headers: wire.HeaderOf(page.Header), Body: page.Body, FetchedAt: page.FetchedAt}
	if isText(page.MediaType()) { // few languages can detect a charset
		response.Body, response.Charset = page.UTF8(), "utf-8"
	}
	task, err := wire.Encode(&wire.Task{
		Envelope: wire.Envelope{ID: id},
		Request:  wire.Request{URL: page.URL, Method: cmp.Or(req.Method, http.MethodGet), Body: req.Body},
		Parse:    &wire.Parse{Parser: req.Parser, Args: req.Args, Depth: req.Depth},
		Response: response,
	})
	if err != nil {
		return nil, wire.ErrorOf(err, wire.Failed, reasonFailed).Local()
	}
	return append(task, '\n'), nil
}

func isText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "xml") ||
		strings.HasSuffix(mediaType, "json") || strings.HasSuffix(mediaType, "javascript")
}

// decodeReply reads the reply to a task, which has either an output or an error.
func decodeReply(id string, line []byte) (*wire.Reply, error) {
	var reply wire.Reply
	malformed := wire.Decode(line, &reply)
	switch {
	case malformed != nil && reply.Version == 0 && reply.ID == "":
		return nil, errors.New(`it is not a JSON object with "version" and "id"; print all other text to standard error`)
	case malformed != nil:
		return nil, errors.New(malformed.Detail)
	case reply.ID != id:
		return nil, fmt.Errorf(`its "id" is not the task's, %q; print one reply for each task`, id)
	case reply.Error != nil:
		return &reply, reply.Error.Check()
	case reply.Output == nil:
		return nil, errors.New(`it has neither "output" nor "error"`)
	}
	return &reply, nil
}

// apply gives a reply to the engine.
func apply(reply *wire.Reply, page *trawl.Response, out *trawl.Output) error {
	if reply.Error == nil {
		if reply.Output.NoFollow {
			page.KnownNoFollow, page.LinksListed = true, true
		}
		return reply.Output.AddTo(out)
	}
	failure := reply.Error.Local()
	if failure.Blameless { // no other worker could take the page, so its retries must count
		failure.Blameless, failure.Retry = false, true
	}
	return failure
}
