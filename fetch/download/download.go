// Package download saves responses as files. A body is streamed to the disk, so its
// size costs no memory, and a file appears under its name only once it is whole.
//
//	spider.Wrap = download.Wrap("images", "image")
//	spider.Parsers["image"] = download.Parser("image")
package download

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/challenge"
)

// File is a body that has been saved.
type File struct {
	// Path is the folder and the file's name, with forward slashes. The name is the
	// server's or the URL's, made safe, with a part of SHA256 before its extension:
	// so no file is ever replaced by a different one.
	Path   string `json:"path"`
	SHA256 string `json:"sha256"` // in hexadecimal
	Size   int64  `json:"size"`   // in bytes
	// ContentType is the server's. The page's own header describes this JSON.
	ContentType string `json:"content_type"`
}

// Check makes a folder if need be, and reports whether files can be saved in it.
func Check(folder string) error {
	part := newDirectory(folder).begin()
	defer part.discard()
	if _, err := part.Write(nil); err != nil {
		return fmt.Errorf("the folder %s: %w", folder, errors.Unwrap(err))
	}
	return nil
}

// Wrap returns middleware that saves in a folder each 2xx response for the named
// parser. In place of the body, that parser gets a [File] in JSON; see [Saved].
// The limits on a body's size and time hold as for any page.
func Wrap(folder, parser string) func(trawl.Fetcher) trawl.Fetcher {
	dir := newDirectory(folder)
	return func(next trawl.Fetcher) trawl.Fetcher {
		return trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
			if req.Parser != parser || req.Sitemap {
				return next.Fetch(ctx, req)
			}
			return dir.fetch(ctx, next, req)
		})
	}
}

func (d *directory) fetch(ctx context.Context, next trawl.Fetcher, req *trawl.Request) (*trawl.Response, error) {
	part := d.begin()
	defer part.discard()
	// The bytes are wanted here: not rendered, and not parsed by a remote worker.
	plain := *req
	plain.BodyTo, plain.Parser, plain.HTMLOnly = part, "", false
	action.WithoutBrowser(&plain)
	resp, err := next.Fetch(ctx, &plain)
	if err != nil || resp == nil || resp.Status/100 != 2 || challenge.Vendor(resp.Header) != "" {
		return resp, err
	}
	if _, err := part.Write(resp.Body); err != nil { // from a fetcher that cannot stream
		return nil, err
	}
	file, err := part.finish(nameOf(req.URL, resp.Header))
	if err != nil {
		return nil, err
	}
	file.ContentType = resp.Header.Get("Content-Type")
	header := http.Header{}
	maps.Copy(header, resp.Header)
	header.Set("Content-Type", "application/vnd.trawl.file+json")
	header.Del("Content-Length")
	header.Del("Content-Encoding")
	body, err := json.Marshal(file)
	return &trawl.Response{
		Request: req, URL: req.URL, Status: resp.Status, Header: header, Body: body,
		Charset: "utf-8", FetchedAt: resp.FetchedAt, Took: resp.Took, File: file.Path, Private: resp.Private,
	}, err
}

// Saved returns the file that [Wrap] made of a page.
func Saved(page *trawl.Response) (file File, err error) {
	if json.Unmarshal(page.Body, &file) != nil || file.SHA256 == "" {
		return file, &trawl.Error{Reason: notSaved, Err: errors.New("the response did not pass through the download middleware")}
	}
	return file, nil
}

// Parser returns a parser that gives an item for each file, with the fields of [File].
func Parser(itemType string) trawl.Parser {
	return trawl.ParserFunc(func(_ context.Context, page *trawl.Response, out *trawl.Output) error {
		file, err := Saved(page)
		if err == nil {
			out.Emit(itemType, file)
		}
		return err
	})
}

const notSaved = "file not saved"

// diskError halts the run, since the next file would fare no better.
func diskError(err error) error {
	return &trawl.Error{Reason: notSaved, Err: fmt.Errorf("writing the download: %w", err), Halt: true}
}
