package rpc

import (
	"context"
	"time"

	"connectrpc.com/connect/v2"

	v1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/grpc/health/v1"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
)

// HealthCheck is the path of the one procedure that needs no token, since probes have none.
const HealthCheck = v1.HealthCheckProcedure

// health is grpc.health.v1.Health.
type health struct{ Config }

func (h health) of(ctx context.Context, service string) v1.HealthCheckResponse_ServingStatus {
	switch {
	case service != "" && service != trawlv1.JobServiceName:
		return v1.HealthCheckResponse_SERVICE_UNKNOWN
	case h.Streams.Err() != nil || h.Supervisor.Healthy(ctx) != nil:
		return v1.HealthCheckResponse_NOT_SERVING
	}
	return v1.HealthCheckResponse_SERVING
}

func (h health) Check(ctx context.Context, in *v1.HealthCheckRequest) (*v1.HealthCheckResponse, error) {
	status := h.of(ctx, in.Service)
	if status == v1.HealthCheckResponse_SERVICE_UNKNOWN {
		return nil, connect.Errorf(connect.CodeNotFound, "there is no service %q", in.Service)
	}
	return &v1.HealthCheckResponse{Status: status}, nil
}

func (h health) Watch(ctx context.Context, in *v1.HealthCheckRequest, stream v1.HealthWatchServerStream) error {
	var last v1.HealthCheckResponse_ServingStatus
	for tick := time.Tick(time.Second); ; {
		closing := h.Streams.Err() != nil
		if now := h.of(ctx, in.Service); now != last {
			if err := stream.Send(&v1.HealthCheckResponse{Status: now}); err != nil {
				return err
			}
			last = now
		}
		if closing {
			return context.Cause(h.Streams)
		}
		select {
		case <-tick:
		case <-h.Streams.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
