// Package archive keeps what a crawl fetches in a folder of WARC 1.1 files, and
// answers requests from such a folder.
//
// A response is in its file before the engine sees it, so every committed page is
// archived. A file is written as NAME.warc.gz.open and renamed once it is whole
// and indexed; whoever opens the folder next does that for a process that died.
// Many runs and processes may share a folder.
package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/weburl"
)

// Writer adds to an archive.
type Writer struct {
	// Mask, if set, returns what to store in place of a response.
	Mask func(*trawl.Response) *trawl.Response

	index *index
	files *rotation
	// folder is held open so that a new folder cannot get its identity.
	folder *os.File
}

// Open makes the folder if need be.
func Open(ctx context.Context, dir string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("opening the archive: %w", err)
	}
	index, err := openIndex(ctx, dir, true)
	if err != nil {
		return nil, fmt.Errorf("opening the archive %s: %w", dir, err)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the archive: %w", err), index.close())
	}
	return &Writer{folder: folder, index: index, files: &rotation{index: index, maxBytes: maxFileBytes}}, nil
}

// Close completes the file that is being written.
func (w *Writer) Close() error {
	if errors.Is(w.Verify(), ErrGone) {
		w.files.abandon()
	}
	return errors.Join(w.files.close(), w.index.close(), w.folder.Close())
}

// Wrap archives what next fetches. If the archive fails, the run is halted.
func (w *Writer) Wrap(next trawl.Fetcher) trawl.Fetcher {
	failed := func(err error) (*trawl.Response, error) {
		if gone := w.Verify(); errors.Is(gone, ErrGone) { // it explains any other error
			err = gone
		}
		return nil, &trawl.Error{Reason: "the archive " + w.index.dir, Err: err, Halt: true}
	}
	return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		if req.Purpose == trawl.ForLogin || req.Purpose == trawl.ForProbe {
			return next.Fetch(ctx, req)
		}
		storing := context.WithoutCancel(ctx)
		key := requestKey(req)
		var last capture
		if isConditional(req) {
			var err error
			if last, err = w.index.latest(storing, key, variantKey(req)); err != nil {
				return failed(err)
			}
			req = last.vouchFor(req)
		}
		resp, err := next.Fetch(ctx, req)
		if err != nil || resp == nil {
			return resp, err
		}
		if err := w.Verify(); err != nil {
			return failed(err)
		}
		stored := resp
		if w.Mask != nil {
			stored = w.Mask(resp)
		}
		if err := w.add(storing, key, req, stored, last); err != nil {
			return failed(err)
		}
		return resp, nil
	})
}

func isConditional(req *trawl.Request) bool {
	return req.Header.Get("If-None-Match") != "" || req.Header.Get("If-Modified-Since") != ""
}

func requestKey(req *trawl.Request) string {
	return frontier.NewKey(cmp.Or(req.Method, http.MethodGet), req.URL, string(req.Body)+action.Identity(req)).String()
}

// variantKey tells apart requests that the engine does and requestKey does not,
// since they may differ in their headers.
func variantKey(req *trawl.Request) string {
	var args []byte
	if len(req.Distinct) > 0 {
		args = req.Args
	}
	return frontier.NewKey(req.Parser, string(args)).String()[:12]
}

// vouchFor leaves a request conditional only if "not modified" would mean the
// copy that the archive has. Otherwise the page could not be replayed.
func (c capture) vouchFor(req *trawl.Request) *trawl.Request {
	same := c.ETag == req.Header.Get("If-None-Match") && (c.ETag != "" || c.Modified == req.Header.Get("If-Modified-Since"))
	if same && c.Original != nil {
		return req
	}
	plain := *req
	plain.Header = maps.Clone(req.Header)
	plain.Header.Del("If-None-Match")
	plain.Header.Del("If-Modified-Since")
	return &plain
}

// add writes a response and its request. last is what a 304 refers to.
func (w *Writer) add(ctx context.Context, key string, req *trawl.Request, resp *trawl.Response, last capture) error {
	c := capture{Key: key, Variant: variantKey(req), URL: req.URL, At: cmp.Or(resp.FetchedAt, time.Now()), Status: resp.Status, Digest: digest(resp.Body), Truncated: isTruncated(req, resp)}
	c.readHeader(resp.Header)
	var original *capture
	var profile string
	if resp.Status == http.StatusNotModified && last.Original != nil {
		original, profile = last.Original, profileNotModified
		c.Digest = last.Digest
	} else if len(resp.Body) > 0 && !c.Truncated {
		var err error
		if original, err = w.index.original(ctx, key, c.Digest); err != nil {
			return err
		}
		profile = profileSamePayload
	}

	kind := "response"
	if c.Revisit = original != nil; c.Revisit {
		kind = "revisit"
	}
	var answer *record
	answer, c.ID = newRecord(kind, c.At, "application/http;msgtype=response")
	// With an empty block, replay tools give the original response and not a 304.
	if profile != profileNotModified {
		answer.head = httpHead(fmt.Sprintf("HTTP/1.1 %d %s", resp.Status, http.StatusText(resp.Status)), responseHeader(resp))
	}
	answer.set(fieldURL, req.URL)
	answer.set(fieldRequest, key+" "+c.Variant)
	answer.set(fieldPayload, c.Digest)
	if c.Truncated {
		answer.set(fieldTruncated, "unspecified")
	}
	if resp.Partial != "" {
		answer.set(fieldPartial, strings.Join(strings.Fields(resp.Partial), " "))
	}
	if resp.ActionsDone > 0 {
		answer.set(fieldActionsDone, strconv.Itoa(resp.ActionsDone))
	}
	if c.Revisit {
		answer.set(fieldProfile, profile)
		answer.set("WARC-Refers-To", original.ID)
		answer.set("WARC-Refers-To-Target-URI", req.URL)
		answer.set("WARC-Refers-To-Date", stamp(original.At))
	} else {
		answer.body = resp.Body
	}

	var buf bytes.Buffer
	answer.appendTo(&buf)
	c.Length = int64(buf.Len())
	requestRecord(req, c).appendTo(&buf)
	return w.files.write(buf.Bytes(), c)
}

// isTruncated reports whether the fetcher left out some of the body.
func isTruncated(req *trawl.Request, resp *trawl.Response) bool {
	if resp.Status == http.StatusNotModified || req.Method == http.MethodHead {
		return false
	}
	isKeptPDF := req.KeepPDF && dom.IsPDF(resp.MediaType(), resp.Body)
	if resp.Status/100 == 2 && req.HTMLOnly && !resp.IsHTML() && !isKeptPDF {
		return true
	}
	declared, _ := strconv.Atoi(resp.Header.Get("Content-Length"))
	return resp.Header.Get("Content-Encoding") == "" && declared > len(resp.Body)
}

// responseHeader describes the body as it is archived, which is decoded, and has no credentials.
func responseHeader(resp *trawl.Response) http.Header {
	header := http.Header{}
	for name, values := range resp.Header {
		switch name {
		case "Set-Cookie", "Set-Cookie2", "Authorization", "Authentication-Info", "Proxy-Authentication-Info":
		case "Content-Encoding", "Transfer-Encoding", "Content-Length":
			header["X-Archive-Orig-"+name] = values
		default:
			if !strings.HasSuffix(name, "-Token") && !strings.HasSuffix(name, "-Api-Key") {
				header[name] = values
			}
		}
	}
	if resp.Status != http.StatusNotModified {
		header.Set("Content-Length", strconv.Itoa(len(resp.Body)))
	}
	return header
}

// requestRecord keeps only the fields that are known to be no credentials, since
// any other may be a key.
func requestRecord(req *trawl.Request, answer capture) *record {
	u, _ := weburl.Parse(req.URL) // it has been fetched
	header := http.Header{"Host": {u.Host()}, "User-Agent": {"trawl/" + trawl.Version}}
	for _, name := range []string{"User-Agent", "Accept", "Accept-Language", "Content-Type", "If-None-Match", "If-Modified-Since"} {
		if value := req.Header.Get(name); value != "" {
			header.Set(name, value)
		}
	}
	if len(req.Body) > 0 {
		header.Set("Content-Length", strconv.Itoa(len(req.Body)))
	}
	r, _ := newRecord("request", answer.At, "application/http;msgtype=request")
	r.set(fieldURL, req.URL)
	r.set("WARC-Concurrent-To", answer.ID)
	r.head, r.body = httpHead(cmp.Or(req.Method, http.MethodGet)+" "+u.Target()+" HTTP/1.1", header), req.Body
	return r
}
