package browser

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/failure"
	"github.com/trawl/trawl/internal/web/weburl"
)

const (
	// minFeedBody tells an answer that may hold a list from a tracker's receipt.
	minFeedBody = 200
	// shownEndpoints is how many sources of JSON a message names.
	shownEndpoints = 5
)

// jsonp matches a script that only passes one value to a function.
var jsonp = regexp.MustCompile(`(?s)^(?:/\*\*/|[\s\w$.&='"])*[\w$]\s*\((.*)\)[\s;]*$`)

// dataLog follows the requests for data of a page that has actions or a capture. It knows
// which of them the page must wait for, and keeps the JSON that is captured.
type dataLog struct {
	capture *regexp.Regexp // or nil
	acting  bool           // the first action has begun

	endpoints map[string]bool // that have given JSON; true if it may have been a list
	pending   int             // needed requests that have not ended
	failed    map[string]error
	captured  []*dataRequest // in the order of the requests
}

// dataRequest is one request in a dataLog.
type dataRequest struct {
	url      weburl.URL
	id       string // the same for a retry
	script   bool
	captured bool
	// listed says that its endpoint has given a list before, on whichever site.
	listed bool
	// required says that the page is incomplete if it fails, and needed that the page
	// must wait for it too.
	required, needed bool
	json             []byte
}

// newDataLog returns nil for a request that needs none.
func newDataLog(req *trawl.Request) *dataLog {
	if len(req.Actions) == 0 && req.Capture == "" {
		return nil
	}
	log := &dataLog{endpoints: map[string]bool{}, failed: map[string]error{}}
	if req.Capture != "" {
		log.capture = regexp.MustCompile(req.Capture) // Fetch has checked it
	}
	return log
}

// start notes a request, whose part may be nil. It returns nil if it is not for data.
func (l *dataLog) start(kind network.ResourceType, req *trawl.Request, u weburl.URL, p *part) *dataRequest {
	if l == nil || kind == network.ResourceTypeStylesheet || kind == network.ResourceTypeOther || req.Method == http.MethodOptions {
		return nil
	}
	u = u.Anonymous()
	r := &dataRequest{
		url: u, id: fmt.Sprintf("%s %x", u, sha256.Sum256(req.Body)), script: kind == network.ResourceTypeScript,
		captured: l.capture != nil && l.capture.MatchString(u.String()), listed: l.endpoints[endpoint(u)],
	}
	r.needed = r.captured && !r.script || l.acting && (r.listed || p != nil && p.awaited)
	r.required = r.needed || l.acting && (p != nil || r.captured)
	if r.needed {
		l.pending++
	}
	if r.captured {
		l.captured = append(l.captured, r)
	}
	return r
}

// readJSON returns a copy of a response's JSON, or nil if it has none. r and resp may be nil.
func (r *dataRequest) readJSON(resp *trawl.Response) []byte {
	if r == nil || resp == nil || resp.Status/100 != 2 {
		return nil
	}
	text := (&trawl.Response{Header: resp.Header, Body: resp.Body}).UTF8() // resp may be in the cache
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte(")]}'")))         // a guard against JSON hijacking
	text = bytes.TrimPrefix(text, []byte(","))
	if r.script && (r.captured || r.url.Query() != "") {
		if call := jsonp.FindSubmatch(text); call != nil {
			text = call[1]
		}
	}
	if !json.Valid(text) {
		return nil
	}
	return bytes.Clone(text)
}

// finish notes how a request ended. body is from readJSON.
func (l *dataLog) finish(r *dataRequest, resp *trawl.Response, body []byte, err error) {
	if body != nil {
		l.endpoints[endpoint(r.url)] = l.endpoints[endpoint(r.url)] || len(body) >= minFeedBody
	}
	if r.captured {
		r.json = body
	}
	if r.needed {
		l.pending--
	}
	if !r.required {
		return
	}
	switch {
	case err != nil || !r.listed && !r.captured:
	case resp.Status == http.StatusUnauthorized || resp.Status == http.StatusForbidden:
		err = fmt.Errorf("HTTP %d", resp.Status)
	case r.captured && r.listed && resp.Status == http.StatusOK && body == nil && len(resp.Body) > 0:
		err = fmt.Errorf("it gave JSON before, and now gives %s", resp.MediaType())
	}
	delete(l.failed, r.id)
	if err != nil && (r.listed || r.captured || !isUnavailable(err)) {
		l.failed[r.id] = fmt.Errorf("%s: %w", r.url, err)
	}
}

// missing returns the error for a needed request that has failed, or nil.
func (l *dataLog) missing() error {
	for _, err := range l.failed {
		return &trawl.Error{Reason: "incomplete page", Err: err, Retry: !isRefusal(err)}
	}
	return nil
}

// hasCaptured reports whether there is any captured JSON.
func (l *dataLog) hasCaptured() bool {
	return slices.ContainsFunc(l.captured, func(r *dataRequest) bool { return r.json != nil })
}

// body returns the captured JSON as an array. An answer that came twice is in it once.
func (l *dataLog) body(maxBody int64) ([]byte, error) {
	var bodies [][]byte
	seen := map[string]bool{}
	for _, r := range l.captured {
		answer := fmt.Sprintf("%s %x", r.id, sha256.Sum256(r.json))
		if r.json != nil && !seen[answer] {
			seen[answer] = true
			bodies = append(bodies, r.json)
		}
	}
	if bodies == nil {
		return nil, &trawl.Error{Reason: "nothing captured", Err: fmt.Errorf("no JSON came from a URL that matches %#q; %s", l.capture, l.sources()), Retry: true}
	}
	array := slices.Concat([]byte("["), bytes.Join(bodies, []byte(",\n")), []byte("]"))
	if int64(len(array)) > maxBody {
		return nil, &trawl.Error{Reason: failure.TooLarge, Err: fmt.Errorf("the captured JSON is over %d bytes", maxBody)}
	}
	return array, nil
}

func (l *dataLog) sources() string {
	all := slices.Sorted(maps.Keys(l.endpoints))
	if len(all) == 0 {
		return "the page loads none"
	}
	return "the page loads JSON from " + strings.Join(all[:min(len(all), shownEndpoints)], ", ")
}
