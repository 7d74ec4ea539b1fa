package rpc

import (
	"context"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/cmd/trawl/internal/service"
	"github.com/trawl/trawl/internal/frontier"
)

// maxChunk is well below the 4 MiB that gRPC clients take by default.
const maxChunk = 256 << 10

// jobs is trawl.v1.JobService.
type jobs struct{ Config }

func (j jobs) CreateJob(ctx context.Context, in *v1.Submission) (*v1.Job, error) {
	sub, err := read[service.Submission](in)
	if err != nil {
		return nil, err
	}
	return reply[v1.Job](j.Jobs.Submit(ctx, sub))
}

func (j jobs) CheckJob(ctx context.Context, in *v1.Submission) (*v1.JobName, error) {
	sub, err := read[service.Submission](in)
	if err != nil {
		return nil, err
	}
	name, err := j.Jobs.Check(ctx, sub)
	return &v1.JobName{Name: name}, err
}

func (j jobs) ListJobs(ctx context.Context, _ *emptypb.Empty) (*v1.JobList, error) {
	all, err := j.Jobs.Jobs(ctx)
	return replyAs[v1.JobList]("jobs", all, err)
}

func (j jobs) GetJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Jobs.Status(ctx, in.Name))
}

func (j jobs) GetDetails(ctx context.Context, in *v1.JobName) (*v1.Details, error) {
	return reply[v1.Details](j.Jobs.Details(ctx, in.Name))
}

func (j jobs) DeleteJob(ctx context.Context, in *v1.JobName) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, j.Jobs.Delete(ctx, in.Name)
}

func (j jobs) StartJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Jobs.Steer(ctx, in.Name, service.Start))
}

func (j jobs) PauseJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Jobs.Steer(ctx, in.Name, service.Pause))
}

func (j jobs) ResumeJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Jobs.Steer(ctx, in.Name, service.Resume))
}

func (j jobs) StopJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Jobs.Steer(ctx, in.Name, service.Stop))
}

func (j jobs) PublishJob(ctx context.Context, in *v1.JobName) (*v1.Job, error) {
	return reply[v1.Job](j.Jobs.Steer(ctx, in.Name, service.Publish))
}

func (j jobs) RetryJob(ctx context.Context, in *v1.RetryRequest) (*v1.Job, error) {
	change, err := read[service.Amendment](in)
	if err != nil {
		return nil, err
	}
	return reply[v1.Job](j.Jobs.Retry(ctx, in.Name, change))
}

func (j jobs) SetLimits(ctx context.Context, in *v1.SetLimitsRequest) (*v1.Job, error) {
	limits, err := read[service.Limits](in.Limits)
	if err != nil {
		return nil, err
	}
	for _, name := range in.Clear {
		limits[name] = json.RawMessage("null")
	}
	return reply[v1.Job](j.Jobs.SetLimits(ctx, in.Name, limits))
}

func (j jobs) WatchJob(ctx context.Context, in *v1.JobName, stream v1.JobServiceWatchJobServerStream) error {
	for status, err := range j.Jobs.Watch(ctx, j.Streams, in.Name) {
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

func (j jobs) ListItems(ctx context.Context, in *v1.ListItemsRequest) (*v1.ItemBatch, error) {
	batch, err := j.Jobs.ListItems(ctx, in.Name, service.Window{Limit: int(in.Limit), Cursor: in.Cursor, Run: int(in.Run), Dropped: in.Dropped})
	out := &v1.ItemBatch{Next: batch.Next, After: batch.After}
	for _, item := range batch.Items {
		out.Items = append(out.Items, &v1.Item{
			Type: item.Type, Id: item.ID, Url: item.URL, Job: item.Job, FetchedAt: timestamppb.New(item.FetchedAt), Data: string(item.Data),
		})
	}
	return out, err
}

func (j jobs) DownloadItems(ctx context.Context, in *v1.DownloadRequest, stream v1.JobServiceDownloadItemsServerStream) error {
	return j.Jobs.Download(ctx, in.Name, in.Format, chunks{stream})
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

func (j jobs) ListPages(ctx context.Context, in *v1.ListPagesRequest) (*v1.PageBatch, error) {
	window := service.Window{Limit: int(in.Limit), Cursor: in.Cursor, Run: int(in.Run)}
	return reply[v1.PageBatch](j.Jobs.ListPages(ctx, in.Name, frontier.PageState(in.State), window))
}

func (j jobs) ListNotes(ctx context.Context, in *v1.ListNotesRequest) (*v1.NoteList, error) {
	notes, err := j.Jobs.ListNotes(ctx, in.Name, frontier.NoteKind(in.Kind), service.Window{Limit: int(in.Limit), Run: int(in.Run)})
	return replyAs[v1.NoteList]("notes", notes, err)
}

func (j jobs) Why(ctx context.Context, in *v1.WhyRequest) (*v1.PageBatch, error) {
	pages, err := j.Jobs.Explain(ctx, in.Name, in.Url)
	return replyAs[v1.PageBatch]("pages", pages, err)
}

func (j jobs) ListRuns(ctx context.Context, in *v1.JobName) (*v1.RunList, error) {
	runs, err := j.Jobs.Runs(ctx, in.Name)
	return replyAs[v1.RunList]("runs", runs, err)
}

func (j jobs) GetLog(ctx context.Context, in *v1.LogRequest) (*v1.Log, error) {
	lines, err := j.Jobs.Log(ctx, in.Name, int(in.Run))
	return replyAs[v1.Log]("lines", lines, err)
}

func (j jobs) ListSchedules(ctx context.Context, _ *emptypb.Empty) (*v1.ScheduleList, error) {
	all, err := j.Jobs.Schedules(ctx)
	return replyAs[v1.ScheduleList]("schedules", all, err)
}

func (j jobs) GetSchedule(ctx context.Context, in *v1.JobName) (*v1.Schedule, error) {
	return reply[v1.Schedule](j.Jobs.Schedule(ctx, in.Name))
}

func (j jobs) SetSchedule(ctx context.Context, in *v1.SetScheduleRequest) (*v1.Schedule, error) {
	return reply[v1.Schedule](j.Jobs.SetSchedule(ctx, in.Name, service.Timing{Cron: in.Cron, Timezone: in.Timezone, OnStart: in.OnStart}))
}

func (j jobs) RemoveSchedule(ctx context.Context, in *v1.JobName) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, j.Jobs.RemoveSchedule(ctx, in.Name)
}
