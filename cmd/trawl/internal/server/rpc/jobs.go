package rpc

import (
	"context"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	v1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/spider"
)

// maxChunk is well below the 4 MiB that gRPC clients take by default.
const maxChunk = 256 << 10

// jobService is trawl.v1.JobService.
type jobService struct{ Config }

func (j jobService) CreateJob(ctx context.Context, in *v1.Submission) (*v1.Job, error) {
	sub, err := read[jobspec.Submission](in)
	if err != nil {
		return nil, err
	}
	return reply[v1.Job](j.Supervisor.Control.Submit(ctx, sub))
}

func (j jobService) CheckJob(ctx context.Context, in *v1.Submission) (*v1.JobName, error) {
	sub, err := read[jobspec.Submission](in)
	if err != nil {
		return nil, err
	}
	name, err := j.Supervisor.Control.Check(ctx, sub)
	return &v1.JobName{Name: name}, err
}

func (j jobService) ListJobs(ctx context.Context, _ *emptypb.Empty) (*v1.JobList, error) {
	all, err := j.Supervisor.Reports.List(ctx)
	return replyAs[v1.JobList]("jobs", all, err)
}

func (j jobService) GetJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Supervisor.Reports.Status(ctx, in.Name))
}

func (j jobService) GetDetails(ctx context.Context, in *v1.JobName) (*v1.Details, error) {
	return reply[v1.Details](j.Supervisor.Reports.Details(ctx, in.Name))
}

func (j jobService) DeleteJob(ctx context.Context, in *v1.JobName) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, j.Supervisor.Control.Delete(ctx, in.Name)
}

func (j jobService) StartJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Supervisor.Control.Apply(ctx, in.Name, jobs.Start))
}

func (j jobService) PauseJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Supervisor.Control.Apply(ctx, in.Name, jobs.Pause))
}

func (j jobService) ResumeJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Supervisor.Control.Apply(ctx, in.Name, jobs.Resume))
}

func (j jobService) StopJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Supervisor.Control.Apply(ctx, in.Name, jobs.Stop))
}

func (j jobService) PublishJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Supervisor.Control.Apply(ctx, in.Name, jobs.Publish))
}

func (j jobService) RetryJob(ctx context.Context, in *v1.RetryRequest) (*v1.Job, error) {
	change, err := read[jobspec.Amendment](in)
	if err != nil {
		return nil, err
	}
	return reply[v1.Job](j.Supervisor.Control.Retry(ctx, in.Name, change))
}

func (j jobService) SetLimits(ctx context.Context, in *v1.SetLimitsRequest) (*v1.Job, error) {
	limits, err := read[jobspec.Limits](in.Limits)
	if err != nil {
		return nil, err
	}
	for _, name := range in.Clear {
		limits[name] = json.RawMessage("null")
	}
	return reply[v1.Job](j.Supervisor.Control.SetLimits(ctx, in.Name, limits))
}

func (j jobService) WatchJob(ctx context.Context, in *v1.JobName, stream v1.JobServiceWatchJobServerStream) error {
	for status, err := range j.Supervisor.Reports.Watch(ctx, j.Streams, in.Name) {
		message, err := reply[v1.Job](status, err)
		if err == nil {
			err = stream.Send(message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j jobService) ListItems(ctx context.Context, in *v1.ListItemsRequest) (*v1.ItemBatch, error) {
	batch, err := j.Supervisor.Results.ListItems(ctx, in.Name, jobs.Window{Limit: int(in.Limit), Cursor: in.Cursor, Run: int(in.Run), Dropped: in.Dropped})
	out := &v1.ItemBatch{Next: batch.Next, After: batch.After}
	for _, item := range batch.Items {
		out.Items = append(out.Items, itemMessage(item))
	}
	return out, err
}

func itemMessage(item trawl.Item) *v1.Item {
	return &v1.Item{Type: item.Type, Id: item.ID, Url: item.URL, Job: item.Job, FetchedAt: timestamppb.New(item.FetchedAt), Data: string(item.Data)}
}

func (j jobService) ListChanges(ctx context.Context, in *v1.ListChangesRequest) (*v1.ChangeBatch, error) {
	batch, err := j.Supervisor.Results.ListChanges(ctx, in.Name, in.Kind, jobs.Window{Limit: int(in.Limit), Cursor: in.Cursor, Run: int(in.Run)})
	out := &v1.ChangeBatch{SinceRun: int32(batch.Since), Next: batch.Next}
	for _, c := range batch.Changes {
		out.Changes = append(out.Changes, &v1.Change{Item: itemMessage(c.Item), Change: c.Change, ChangedFields: c.ChangedFields, Before: string(c.Before)})
	}
	return out, err
}

func (j jobService) GetTrend(ctx context.Context, in *v1.JobName) (*v1.Trend, error) {
	points, err := j.Supervisor.Reports.Trend(ctx, in.Name)
	return replyAs[v1.Trend]("runs", points, err)
}

func (j jobService) DownloadItems(ctx context.Context, in *v1.DownloadRequest, stream v1.JobServiceDownloadItemsServerStream) error {
	return j.Supervisor.Results.Download(ctx, in.Name, int(in.Run), in.Format, chunks{stream})
}

type chunks struct {
	stream v1.JobServiceDownloadItemsServerStream
}

func (c chunks) Write(p []byte) (n int, err error) {
	for piece := range slices.Chunk(p, maxChunk) {
		if err := c.stream.Send(&v1.Chunk{Data: piece}); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

func (j jobService) ListPages(ctx context.Context, in *v1.ListPagesRequest) (*v1.PageBatch, error) {
	window := jobs.Window{Limit: int(in.Limit), Cursor: in.Cursor, Run: int(in.Run), Reason: in.Reason}
	return reply[v1.PageBatch](j.Supervisor.Results.ListPages(ctx, in.Name, frontier.PageState(in.State), window))
}

func (j jobService) ListNotes(ctx context.Context, in *v1.ListNotesRequest) (*v1.NoteList, error) {
	notes, err := j.Supervisor.Results.ListNotes(ctx, in.Name, frontier.NoteKind(in.Kind), jobs.Window{Limit: int(in.Limit), Run: int(in.Run)})
	return replyAs[v1.NoteList]("notes", notes, err)
}

func (j jobService) Why(ctx context.Context, in *v1.WhyRequest) (*v1.PageBatch, error) {
	pages, err := j.Supervisor.Results.Explain(ctx, in.Name, in.Url)
	return replyAs[v1.PageBatch]("pages", pages, err)
}

func (j jobService) ListRuns(ctx context.Context, in *v1.JobName) (*v1.RunList, error) {
	runs, err := j.Supervisor.Reports.Runs(ctx, in.Name)
	return replyAs[v1.RunList]("runs", runs, err)
}

func (j jobService) GetLog(ctx context.Context, in *v1.LogRequest) (*v1.Log, error) {
	lines, err := j.Supervisor.Reports.Log(ctx, in.Name, int(in.Run))
	return replyAs[v1.Log]("lines", lines, err)
}

func (j jobService) ListSchedules(ctx context.Context, _ *emptypb.Empty) (*v1.ScheduleList, error) {
	all, err := j.Supervisor.Schedules.List(ctx)
	return replyAs[v1.ScheduleList]("schedules", all, err)
}

func (j jobService) GetSchedule(ctx context.Context, in *v1.JobName) (*v1.Schedule, error) {
	return reply[v1.Schedule](j.Supervisor.Schedules.Get(ctx, in.Name))
}

func (j jobService) SetSchedule(ctx context.Context, in *v1.SetScheduleRequest) (*v1.Schedule, error) {
	return reply[v1.Schedule](j.Supervisor.Schedules.Set(ctx, in.Name, spider.Schedule{Cron: in.Cron, Timezone: in.Timezone, OnStart: in.OnStart}))
}

func (j jobService) RemoveSchedule(ctx context.Context, in *v1.JobName) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, j.Supervisor.Schedules.Remove(ctx, in.Name)
}
