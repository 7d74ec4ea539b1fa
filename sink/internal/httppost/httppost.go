// Package httppost is the HTTP client of the sinks. It follows no redirect, since
// that would turn a POST into a GET that answers 200, and it sorts failures into
// those that may pass and those that will not.
package httppost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/sink/internal/outbox"
)

const (
	// MaxReply is the size at which an answer is cut.
	MaxReply      = 16 << 20
	maxRetryAfter = 10 * time.Minute
)

// Client sends requests to one server, one at a time.
type Client struct {
	// Header is sent with every request.
	Header http.Header

	origin    string
	timeout   time.Duration
	transport *http.Transport
	notBefore time.Time // from Retry-After
}

// New returns a client for an address whose scheme ends in +http or +https. It
// reads the options for TLS, a token and the timeout, and reports any fault in
// the options, so the caller reads its own first.
func New(a address.Address, options *address.Options) (*Client, error) {
	_, scheme, _ := strings.Cut(a.Scheme, "+")
	c := &Client{
		Header:  http.Header{"User-Agent": {"trawl/" + trawl.Version}, "Content-Type": {"application/json"}},
		origin:  scheme + "://" + a.Hosts[0],
		timeout: options.Duration("timeout", time.Minute),
	}
	token := options.Text("token")
	security := address.TLS{
		CA: options.Text("ca_certs"), Cert: options.Text("client_cert"), Key: options.Text("client_key"),
		SkipVerify: options.Off("verify_certs"),
	}
	if err := options.Err(); err != nil {
		return nil, err
	}
	if len(a.Hosts) > 1 {
		return nil, address.Invalid("give one host")
	}
	config, err := security.Config(scheme == "https")
	if err != nil {
		return nil, err
	}
	c.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig: config, IdleConnTimeout: 30 * time.Second,
	}
	if a.User != nil {
		password, _ := a.User.Password()
		(&http.Request{Header: c.Header}).SetBasicAuth(a.User.Username(), password)
	}
	return c, c.Authorize("Bearer", token)
}

// Authorize sends the credentials, if there are any, under an HTTP scheme.
func (c *Client) Authorize(scheme, credentials string) error {
	switch {
	case credentials == "":
	case c.Header.Get("Authorization") != "":
		return address.Invalid("give only one of a password, a token and an API key")
	case strings.ContainsFunc(credentials, func(r rune) bool { return r <= ' ' || r > '~' }):
		return address.Invalid("the token or key holds a space, a line break or a character that is not ASCII")
	default:
		c.Header.Set("Authorization", scheme+" "+credentials)
	}
	return nil
}

// StatusError is an answer other than 2xx.
type StatusError struct {
	Status int
	Body   []byte
}

func (e *StatusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, http.StatusText(e.Status)))
	if e.Status/100 == 3 {
		return text + ": redirects are not followed; give the final address"
	}
	if body := strings.Join(strings.Fields(string(e.Body)), " "); body != "" {
		return fmt.Sprintf("%s: %.300q", text, body)
	}
	return text
}

// Status returns the HTTP status behind an error, or 0.
func Status(err error) int {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Status
	}
	return 0
}

// Do sends a request for a path and query, and returns the body of a 2xx answer.
// Any other answer is a [StatusError]. The error asks for a retry if the server
// is away or busy.
func (c *Client) Do(ctx context.Context, method, target string, body []byte) ([]byte, error) {
	if time.Now().Before(c.notBefore) {
		return nil, outbox.Busy(fmt.Errorf("it asked for no requests until %s", c.notBefore.Format(time.TimeOnly)))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("no answer in %v", c.timeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.origin+target, bytes.NewReader(body))
	if e, ok := errors.AsType[*url.Error](err); ok {
		return nil, address.Invalid("%w", e.Err)
	} else if err != nil {
		return nil, err
	}
	request.Header = c.Header.Clone()
	// Lets the transport send it again if an idle connection was just closed.
	request.Header["Idempotency-Key"] = nil
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, outbox.Away(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, MaxReply))
	status := response.StatusCode
	if status/100 == 2 {
		if err != nil {
			return nil, outbox.Away(err)
		}
		return reply, nil
	}
	err = &StatusError{status, reply}
	switch {
	case status == http.StatusTooManyRequests:
		err = outbox.Busy(err)
	case status == http.StatusRequestTimeout, status == http.StatusTooEarly, status >= 500 && status != http.StatusNotImplemented:
		err = outbox.Away(err)
	default:
		return nil, err
	}
	c.notBefore = time.Now().Add(retryAfter(response.Header.Get("Retry-After")))
	return nil, err
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(time.Until(date), maxRetryAfter)
	}
	return 0
}

// Close ends the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }
