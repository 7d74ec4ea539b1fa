// Package jsonrpc carries a crawl's tasks to workers, and its items to a saver, as
// JSON-RPC 2.0 over HTTP.
//
// A worker's address is an http or https URL. Its options are token, and for TLS
// ca_certs, client_cert, client_key and verify_certs=false.
package jsonrpc

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/remote/internal/wire"
)

// The methods that are not a stage's own name.
const (
	methodProcess  = "process"
	methodSave     = "save"
	methodDescribe = "describe"
)

// maxBody leaves room for the call around the largest message.
const maxBody = wire.MaxMessage + 4<<10

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// refusal is an answer that asking again would not change.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// endpoint calls one worker, over as many connections as there are calls.
type endpoint struct {
	url       string // without secrets
	header    http.Header
	transport *http.Transport
}

// newEndpoint takes an address with one of the schemes. The address's own token
// beats the one given.
func newEndpoint(text, token string, schemes ...string) (*endpoint, error) {
	a, err := address.Parse(text, schemes...)
	if err != nil {
		return nil, err
	}
	scheme, o := strings.TrimPrefix(a.Scheme, "jsonrpc+"), a.Options()
	token = cmp.Or(o.Text("token"), token)
	files := address.TLS{CA: o.Text("ca_certs"), Cert: o.Text("client_cert"), Key: o.Text("client_key"), SkipVerify: o.Off("verify_certs")}
	switch err := o.Err(); {
	case err != nil:
		return nil, err
	case len(a.Hosts) > 1:
		return nil, address.Invalid("give one host")
	case a.User != nil:
		return nil, address.Invalid("a worker takes a token, not a user and password")
	case strings.ContainsFunc(token, unicode.IsControl):
		return nil, address.Invalid("the token holds a line break or another control character")
	}
	config, err := files.Config(scheme == "https")
	if err != nil {
		return nil, err
	}
	e := &endpoint{
		url:    strings.TrimSuffix(scheme+"://"+a.Hosts[0]+"/"+a.Path, "/"),
		header: http.Header{"Content-Type": {"application/json"}},
		// It takes no proxy from the environment: that one is for the web.
		transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSClientConfig: config,
			MaxIdleConnsPerHost: 1 << 16, IdleConnTimeout: time.Minute, DisableCompression: true,
			ReadBufferSize: 16 << 10, WriteBufferSize: 16 << 10,
		},
	}
	if token != "" {
		e.header.Set("Authorization", "Bearer "+token)
	}
	return e, nil
}

// call returns a [*wire.Error] if the worker's answer was no result, a [refusal]
// if it will take no call at all, and any other error if it did not answer.
func (e *endpoint) call(ctx context.Context, method string, params, result wire.Message) error {
	encoded, err := wire.Encode(params)
	if err != nil {
		return err
	}
	body := slices.Concat([]byte(`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`), encoded, []byte("}"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return refusal{err}
	}
	request.Header = e.header
	response, err := e.transport.RoundTrip(request)
	if is[*tls.CertificateVerificationError](err) || is[tls.RecordHeaderError](err) {
		return refusal{err}
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	raw, err := readAll(response.Body, response.ContentLength)
	if err != nil {
		return err
	}
	// Nearly every answer is good, and is read in one pass where two would say more.
	good := struct {
		Result wire.Message
		Error  *rpcError
	}{Result: result}
	if response.StatusCode == http.StatusOK && json.Unmarshal(raw, &good) == nil && good.Error == nil && wire.Current(result) {
		return nil
	}
	return e.explain(response, raw, len(body), result)
}

// explain returns what is wrong with an answer to a call of a size.
func (e *endpoint) explain(response *http.Response, raw []byte, size int, result wire.Message) error {
	var answer struct {
		Result json.RawMessage
		Error  *rpcError
	}
	err := json.Unmarshal(raw, &answer)
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized && e.header.Get("Authorization") == "":
		return refusal{errors.New("it asks for a token; set TRAWL_TOKEN")}
	case status == http.StatusUnauthorized:
		return refusal{errors.New("it refuses the token; set TRAWL_TOKEN to what 'trawl token' prints for the worker's user")}
	case status == http.StatusRequestEntityTooLarge:
		return wire.TooLarge(size, errors.New("the worker answers HTTP 413"))
	case answer.Error != nil:
		return &wire.Error{Kind: wire.Fault, Reason: "worker error", Detail: fmt.Sprintf("%s (JSON-RPC error %d)", answer.Error.Message, answer.Error.Code)}
	case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return fmt.Errorf("HTTP %s", response.Status)
	case status != http.StatusOK:
		return refusal{fmt.Errorf("HTTP %s: %.100q", response.Status, bytes.TrimSpace(raw))}
	case err != nil || answer.Result == nil:
		return wire.Malformed(fmt.Errorf("the answer is not JSON-RPC: %.60q", raw))
	}
	if err := wire.Decode(answer.Result, result); err != nil {
		return err
	}
	return nil
}

// readAll reads a body that claims a size, which is negative if it claims none.
func readAll(r io.Reader, size int64) ([]byte, error) {
	buf := bytes.NewBuffer(make([]byte, 0, min(max(size, 0), 1<<20)+bytes.MinRead))
	if size <= maxBody {
		var err error
		if size, err = buf.ReadFrom(io.LimitReader(r, maxBody+1)); size <= maxBody {
			return buf.Bytes(), err
		}
	}
	return nil, wire.TooLarge(int(size), wire.ErrMaxMessage)
}

func (e *endpoint) describe(ctx context.Context) (*wire.Description, error) {
	var d wire.Description
	err := e.call(ctx, methodDescribe, &wire.Envelope{}, &d)
	if is[*wire.Error](err) {
		err = refusal{err}
	} else if err == nil && d.Capacity < 1 {
		err = refusal{errors.New("it declares no capacity")}
	}
	return &d, err
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
