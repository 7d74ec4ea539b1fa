package rpc

import (
	"context"
	"encoding/json"

	"github.com/trawl/trawl/cmd/trawl/internal/authoring"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	v1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
	"github.com/trawl/trawl/cmd/trawl/internal/try"
)

func (j jobService) GetSpider(ctx context.Context, in *v1.JobName) (*v1.JobSpider, error) {
	return reply[v1.JobSpider](j.Supervisor.Spiders.Get(ctx, in.Name))
}

func (j jobService) SetSpider(ctx context.Context, in *v1.SetSpiderRequest) (*v1.JobSpider, error) {
	return reply[v1.JobSpider](j.Supervisor.Spiders.Set(ctx, in.Name, supervisor.SpiderEdit{Spider: in.Spider}))
}

func (j jobService) DiffSpider(ctx context.Context, in *v1.SetSpiderRequest) (*v1.SpiderDiff, error) {
	return reply[v1.SpiderDiff](j.Supervisor.Spiders.Diff(ctx, in.Name, supervisor.SpiderEdit{Spider: in.Spider}))
}

func (j jobService) ReadPage(ctx context.Context, in *v1.PageRequest) (*v1.Item, error) {
	item, err := j.Supervisor.Authoring.Read(ctx, authoring.PageRequest{URL: in.Url, Render: in.Render, WaitFor: in.WaitFor})
	return itemMessage(item), err
}

func (j jobService) TrySpider(ctx context.Context, in *v1.TryRequest) (*v1.Findings, error) {
	args, err := jsonValues("args", in.Args)
	if err != nil {
		return nil, err
	}
	found, err := j.Supervisor.Authoring.Try(ctx, authoring.TryRequest{
		Spider: in.Spider, Job: in.Job, URL: in.Url, Parser: in.Parser, Args: args, Vars: in.Vars, Render: in.Render, WaitFor: in.WaitFor, Fresh: in.Fresh,
	})
	if err != nil {
		return nil, err
	}
	return findingsMessage(*found)
}

// jsonValues checks a field's values, which are JSON texts.
func jsonValues(field string, texts map[string]string) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	for name, text := range texts {
		if !json.Valid([]byte(text)) {
			return nil, invalid.Fieldf(field+"."+name, "it is not JSON; a text needs its quotation marks")
		}
		values[name] = json.RawMessage(text)
	}
	return values, nil
}

// findingsMessage has data and args as JSON texts, as every message has.
func findingsMessage(found try.Findings) (*v1.Findings, error) {
	items, requests := found.Items, found.Requests
	found.Items, found.Requests = nil, nil
	out, err := reply[v1.Findings](found, nil)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		out.Items = append(out.Items, &v1.FoundItem{Type: item.Type, Data: string(item.Data)})
	}
	for _, r := range requests {
		out.Requests = append(out.Requests, &v1.FoundRequest{Method: r.Method, Url: r.URL, Body: r.Body, Parser: r.Parser, Args: string(r.Args), Skip: r.Skip, Actions: r.Actions})
	}
	return out, nil
}
