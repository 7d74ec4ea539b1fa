package mcpserver

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/trawl/trawl/cmd/trawl/internal/authoring"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
)

// rendering is the arguments that ask for a browser.
type rendering struct {
	Render  bool   `json:"render,omitempty" jsonschema:"Run the page's JavaScript in Chromium. It is slower, so try without it first."`
	WaitFor string `json:"wait_for,omitempty" jsonschema:"A CSS selector to wait for. It implies render."`
}

type readArgs struct {
	URL    string `json:"url" jsonschema:"An http or https URL."`
	Offset int    `json:"offset,omitempty" jsonschema:"The next_offset of the previous result, to read on."`
	rendering
}

func addPageTools(set *toolSet, service *authoring.Service) {
	reader := &pageReader{service: service}
	add(set, tool{
		name: "read_page", fetches: true,
		description: "Fetch one HTML page and return its main content as Markdown, without menus and footers, along with its title, author and date. " +
			"A long page comes in parts: if the result has next_offset, call again with that offset. " +
			"To see markup or JSON, call try_spider with a field such as {css: main, as: html} or {page: body, as: pre}.",
	}, reader.read)
}

// pageReader keeps the last page, so that all its parts come from one response.
type pageReader struct {
	service *authoring.Service
	last    atomic.Pointer[page]
}

type page struct {
	request  authoring.PageRequest
	url      string
	about    map[string]json.RawMessage
	markdown string
}

func (r *pageReader) read(ctx context.Context, args readArgs) (_ any, err error) {
	request := authoring.PageRequest{URL: args.URL, Render: args.Render, WaitFor: args.WaitFor}
	p := r.last.Load()
	if args.Offset == 0 || p == nil || p.request != request {
		if p, err = r.fetch(ctx, request); err != nil {
			return nil, err
		}
		r.last.Store(p)
	}
	part, err := partOf(p.markdown, args.Offset)
	return struct {
		URL  string                     `json:"url"`
		Page map[string]json.RawMessage `json:"page"`
		textPart
	}{p.url, p.about, part}, err
}

func (r *pageReader) fetch(ctx context.Context, request authoring.PageRequest) (*page, error) {
	item, err := r.service.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	p := &page{request: request, url: item.URL}
	if err := json.Unmarshal(item.Data, &p.about); err != nil {
		return nil, err
	}
	markdown, isHTML := p.about["markdown"]
	if !isHTML {
		return nil, invalid.Fieldf("url", "its type is %s, not HTML; read it with try_spider and the field {page: body, as: pre}", p.about["content_type"])
	}
	delete(p.about, "markdown")
	return p, json.Unmarshal(markdown, &p.markdown)
}
