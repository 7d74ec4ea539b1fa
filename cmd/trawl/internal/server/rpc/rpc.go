// Package rpc is the gRPC API, from proto/, with reflection and health checks.
//
// Its messages have the names of the REST API's JSON, and are filled by way of
// that JSON, so that the two cannot come to mean different things.
package rpc

import (
	"context"
	"encoding/json"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"connectrpc.com/grpcreflect/v2"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/trawl/trawl/cmd/trawl/internal/server/problem"
	healthv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/grpc/health/v1"
	trawlv1 "github.com/trawl/trawl/cmd/trawl/internal/server/rpc/gen/trawl/v1"
	"github.com/trawl/trawl/cmd/trawl/internal/supervisor"
)

// Config sets up the API.
type Config struct {
	Supervisor *supervisor.Supervisor
	// Streams ends every stream of events.
	Streams    context.Context
	MaxMessage int
}

// Mount adds the procedures to a mux. The caller guards them.
func Mount(mux *http.ServeMux, cfg Config) {
	server := connect.NewServer(withStatus)
	trawlv1.RegisterJobServiceHandler(server, jobService{cfg})
	healthv1.RegisterHealthHandler(server, health{cfg})
	grpcreflect.Register(server)
	connecthttp.Mount(mux, server, connecthttp.WithReadMaxBytes(cfg.MaxMessage))
}

// withStatus gives each of the service's errors its gRPC status.
func withStatus(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		err := next(ctx, spec, stream)
		if err == nil || connect.CodeOf(err) != connect.CodeUnknown {
			return err
		}
		p := problem.Of(err)
		if message, err := reply[trawlv1.Problem](p, nil); err == nil && proto.Size(message) > 0 {
			if detail, err := connectproto.NewErrorDetail(message); err == nil {
				return p.RPC().WithDetail(detail)
			}
		}
		return p.RPC()
	}
}

type messageOf[M any] interface {
	*M
	proto.Message
}

// reply makes a value into a message, unless there is an error, which it returns.
func reply[M any, P messageOf[M], T any](value T, err error) (P, error) {
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	message := P(new(M))
	return message, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, message)
}

// replyAs is reply with a message of one field.
func replyAs[M any, P messageOf[M], T any](field string, value T, err error) (P, error) {
	return reply[M, P](map[string]T{field: value}, err)
}

// read makes a message into a value.
func read[T any](message proto.Message) (value T, err error) {
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	return value, err
}
