package jsonrpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/conn/guard"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/remote/internal/stage"
	"github.com/trawl/trawl/remote/internal/wire"
)

// The error codes of JSON-RPC 2.0.
const (
	codeParse   = -32700
	codeRequest = -32600
	codeMethod  = -32601
	codeParams  = -32602
)

// maxBatch bounds the replies that one request holds in memory.
const maxBatch = 100

type server struct {
	*stage.Runner
	description wire.Description
	guard       guard.Guard
}

// Serve works for the crawls that call, until ctx ends and the tasks under way have
// had a moment to finish. It closes the listener, which may be a TLS one.
//
// Callers must bear the token. Without one, the listener must be on loopback, since
// a worker that anyone may call is an open proxy.
func Serve(ctx context.Context, listener net.Listener, token string, worker remote.Worker) error {
	defer listener.Close()
	if addr, ok := listener.Addr().(*net.TCPAddr); ok && token == "" && !addr.IP.IsLoopback() {
		return fmt.Errorf("a worker on %s needs a token, or anyone could use it as a proxy", addr)
	}
	runner, err := stage.New(worker)
	if err != nil {
		return err
	}
	defer runner.Close()
	srv := &http.Server{
		Handler:           &server{Runner: runner, description: describe(runner), guard: guard.Guard{Token: token, AnyHost: token != ""}},
		ReadHeaderTimeout: time.Minute, IdleTimeout: 5 * time.Minute, // the caller closes first
		ErrorLog: slog.NewLogLogger(runner.Logger.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- srv.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stage.Grace)
	defer cancel()
	_ = srv.Shutdown(grace) // crawls send again what is cut off
	_ = srv.Close()
	return err
}

func describe(r *stage.Runner) wire.Description {
	d := wire.Description{Name: r.Name(), Capacity: r.Concurrency, Labels: r.Labels, Spiders: r.Load != nil}
	for _, need := range r.Meets() {
		if d.Methods = append(d.Methods, need.Stage); need.Stage == wire.Parsing && need.Name != "" {
			d.Parsers = append(d.Parsers, need.Name)
		}
	}
	if d.Methods = slices.Compact(d.Methods); len(d.Methods) == 2 {
		d.Methods = append(d.Methods, methodProcess)
	}
	if r.Sink != nil {
		d.Methods = append(d.Methods, methodSave)
		d.Methods = append(d.Methods, databaseMethods...)
	}
	return d
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, body := s.respond(w, r)
	if body != nil {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone sends its task again
}

func (s *server) respond(w http.ResponseWriter, r *http.Request) (status int, body []byte) {
	if s.guard.Admit(r) != nil {
		return http.StatusForbidden, failure(nil, codeRequest, "a worker serves no web page, and without a token it answers only to localhost and IP addresses")
	}
	if refused, ok := errors.AsType[guard.Refusal](s.guard.Authenticate(w, r)); ok {
		return refused.Status, failure(nil, codeRequest, refused.Text)
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return http.StatusMethodNotAllowed, failure(nil, codeRequest, "this is a trawl worker; POST a JSON-RPC 2.0 call")
	}
	raw, err := readAll(r.Body, r.ContentLength)
	if is[*wire.Error](err) {
		return http.StatusRequestEntityTooLarge, failure(nil, codeRequest, err.Error())
	} else if err != nil {
		return http.StatusBadRequest, failure(nil, codeParse, err.Error())
	}
	if bytes.HasPrefix(bytes.TrimSpace(raw), []byte("[")) {
		body = s.batch(r.Context(), raw)
	} else {
		body = s.call(r.Context(), raw)
	}
	if body == nil {
		return http.StatusNoContent, nil
	}
	return http.StatusOK, body
}

func (s *server) batch(ctx context.Context, raw []byte) []byte {
	var calls []json.RawMessage
	if err := json.Unmarshal(raw, &calls); err != nil {
		return failure(nil, codeParse, "not JSON: "+err.Error())
	}
	if len(calls) == 0 || len(calls) > maxBatch {
		return failure(nil, codeRequest, fmt.Sprintf("a batch has from 1 to %d calls", maxBatch))
	}
	var answers [][]byte
	for _, call := range calls {
		if answer := s.call(ctx, call); answer != nil {
			answers = append(answers, answer)
		}
	}
	if answers == nil {
		return nil
	}
	return slices.Concat([]byte("["), bytes.Join(answers, []byte(",")), []byte("]"))
}

// call returns the answer to a call, or nil for a notification.
func (s *server) call(ctx context.Context, raw []byte) []byte {
	var call struct {
		JSONRPC, Method string
		ID, Params      json.RawMessage
	}
	switch err := json.Unmarshal(raw, &call); {
	case is[*json.SyntaxError](err):
		return failure(nil, codeParse, "not JSON: "+err.Error())
	case len(call.ID) > 0 && strings.ContainsRune("[{tf", rune(call.ID[0])):
		return failure(nil, codeRequest, "an id is a string or a number")
	case err != nil || call.JSONRPC != "2.0" || call.Method == "":
		return failure(call.ID, codeRequest, `a call is an object with "jsonrpc":"2.0" and a "method"`)
	}
	result, err := s.invoke(ctx, call.Method, call.Params)
	if call.ID == nil {
		return nil
	}
	var encoded []byte
	if err == nil {
		if encoded, err = wire.Encode(result); err != nil {
			encoded, err = wire.Encode(s.Reply(wire.Envelope{}, wire.ErrorOf(err, wire.Failed, "")))
		}
	}
	if errors.Is(err, errMethod) {
		return failure(call.ID, codeMethod, fmt.Sprintf("this worker has no method %.40q, only %s and describe", call.Method, strings.Join(s.description.Methods, ", ")))
	} else if err != nil {
		s.Logger.Warn(fmt.Sprintf("refused a call of %s: %v", call.Method, err))
		return failure(call.ID, codeParams, err.Error())
	}
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), call.ID, []byte(`,"result":`), encoded, []byte("}"))
}

var errMethod = errors.New("no such method")

func (s *server) invoke(ctx context.Context, method string, params []byte) (wire.Message, error) {
	if method == methodDescribe { // whatever the caller's version: this is how it learns ours
		description := s.description
		return &description, nil
	}
	if !slices.Contains(s.description.Methods, method) {
		return nil, errMethod
	}
	if method == methodSave {
		var batch wire.Batch
		if err := wire.Decode(params, &batch); err != nil {
			return nil, err
		}
		return s.Save(ctx, &batch), nil
	}
	if slices.Contains(databaseMethods, method) {
		var query wire.Query
		if err := wire.Decode(params, &query); err != nil {
			return nil, err
		}
		return s.Query(ctx, method, &query), nil
	}
	var task wire.Task
	switch err := wire.Decode(params, &task); {
	case err != nil:
		return nil, err
	case method == wire.Parsing:
		return s.Parse(ctx, &task), nil
	case task.Announce && s.Full(): // its crawl takes it as begun now, or never
		return s.Reply(task.Envelope, stage.Busy()), nil
	}
	return s.Fetch(ctx, &task, method == methodProcess, nil), nil
}

func failure(id json.RawMessage, code int, message string) []byte {
	body, _ := json.Marshal(struct { // the id was read from JSON
		JSONRPC string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   rpcError        `json:"error"`
	}{"2.0", id, rpcError{code, message}})
	return body
}
