package jsonrpc_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/carriertest"
	"github.com/trawl/trawl/remote/jsonrpc"
)

var carrier = carriertest.Carrier{
	Places: func(t *testing.T, n int) (places []string) {
		for range n {
			places = append(places, testserver.FreeAddr(t))
		}
		return places
	},
	Dial: func(t *testing.T, places []string, cfg remote.Config, intercept carriertest.Interceptor) (*remote.Client, error) {
		var workers []string
		for _, place := range places {
			if intercept == nil {
				workers = append(workers, "http://"+place)
			} else {
				workers = append(workers, testsite.Serve(t, intercepting("http://"+place, intercept)).URL)
			}
		}
		return jsonrpc.Dial(t.Context(), workers, "", cfg)
	},
	Serve: func(ctx context.Context, place string, w remote.Worker, _ carriertest.Interceptor) error {
		listener, err := net.Listen("tcp", place)
		if err != nil {
			return err
		}
		return jsonrpc.Serve(ctx, listener, "", w)
	},
}

func TestMain(m *testing.M) { carriertest.Main(m, carrier) }

func TestCarrier(t *testing.T) { t.Parallel(); carriertest.Run(t, carrier) }

// intercepting is a proxy for a worker that meddles with each call and each answer.
func intercepting(worker string, intercept carriertest.Interceptor) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		call, _ := io.ReadAll(r.Body)
		var head struct{ Method string }
		_ = json.Unmarshal(call, &head)
		pass := intercept
		if head.Method == "describe" {
			pass = func(message []byte, deliver func([]byte)) { deliver(message) }
		}
		answers := make(chan []byte, 4)
		pass(call, func(call []byte) {
			response, err := http.Post(worker, "application/json", bytes.NewReader(call))
			if err != nil {
				answers <- nil
				return
			}
			defer response.Body.Close()
			answer, _ := io.ReadAll(response.Body)
			pass(answer, func(answer []byte) { answers <- answer })
		})
		select {
		case answer := <-answers:
			if answer == nil {
				w.WriteHeader(http.StatusBadGateway)
			}
			fmt.Fprintf(w, "%s", answer)
		case <-r.Context().Done():
		}
	}
}
