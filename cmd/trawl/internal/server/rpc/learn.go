package rpc

import (
	"context"
	"encoding/json"

	"github.com/trawl/trawl/cmd/trawl/internal/authoring"
	v1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
)

func (j jobService) LearnSpider(ctx context.Context, in *v1.LearnRequest) (*v1.Learned, error) {
	req := authoring.LearnRequest{URL: in.Url, URLs: in.Urls, Type: in.Type, MaxPages: int(in.MaxPages), Render: in.Render, WaitFor: in.WaitFor, Fresh: in.Fresh}
	for _, given := range in.Examples {
		example := authoring.Example{URL: given.Url}
		for _, v := range given.Values {
			example.Values = append(example.Values, authoring.Value{
				Field: v.Field, Value: json.RawMessage(v.Value), As: v.As, Page: v.Page, Element: int(v.Element),
			})
		}
		req.Examples = append(req.Examples, example)
	}
	learned, err := j.Supervisor.Authoring.Learn(ctx, req)
	if err != nil {
		return nil, err
	}
	items := learned.Items
	learned.Items = nil
	out, err := reply[v1.Learned](learned, nil)
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		out.Items = append(out.Items, &v1.SampleItem{Url: item.URL, Data: string(item.Data)})
	}
	return out, nil
}

func (j jobService) RepairSpider(ctx context.Context, in *v1.RepairRequest) (*v1.Repair, error) {
	found, err := j.Supervisor.Authoring.Repair(ctx, authoring.RepairRequest{Job: in.Job})
	if err != nil {
		return nil, err
	}
	for _, fix := range found.Fixes {
		for i := range fix.Evidence.Samples {
			sample := &fix.Evidence.Samples[i]
			sample.LastRun, sample.OldRule, sample.NewRule = jsonText(sample.LastRun), jsonText(sample.OldRule), jsonText(sample.NewRule)
		}
	}
	return reply[v1.Repair](found, nil)
}

func jsonText(value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return string(text)
}
