// Package client does what package jobs does, through a server's REST API.
package client

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/server/problem"
	"github.com/trawl/trawl/cmd/trawl/internal/token"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/conn/redact"
	"github.com/trawl/trawl/internal/frontier"
)

// requestTimeout is how long to wait for a response.
const requestTimeout = 2 * time.Minute

// Client uses a server's REST API.
type Client struct {
	base, token string
	http        http.Client
}

// New returns a client of the server at a URL, or at a host and port over http.
func New(address string) (*Client, error) {
	if strings.HasPrefix(address, ":") {
		address = "localhost" + address
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		shown, _ := redact.URL(address)
		return nil, invalid.Errorf("%q is not a server's URL, such as http://127.0.0.1:7070; a token goes in TRAWL_TOKEN", shown)
	}
	u.Fragment = ""                  // as copied from the dashboard
	u.Host = strings.ToLower(u.Host) // or LOCALHOST would go through a proxy
	secret, err := token.ForClient(u.String())
	if err != nil {
		return nil, invalid.Input(err)
	}
	return &Client{base: strings.TrimRight(u.String(), "/"), token: secret, http: http.Client{
		Timeout: requestTimeout,
		// A POST would go on as a GET, and seem to have worked.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// call makes a request, and returns the answer as a T.
func call[T any](ctx context.Context, c *Client, method, path string, body []byte) (answer T, err error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return answer, fmt.Errorf("asking the server at %s: %w", c.base, failure.Err)
	}
	defer resp.Body.Close()
	switch mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); {
	case resp.StatusCode == http.StatusNoContent:
	case mediaType == problem.MediaType:
		return answer, readProblem(resp.Body)
	case mediaType != "application/json" || resp.StatusCode >= 300:
		return answer, fmt.Errorf("%s answered %s, which is not a trawl server's response", c.base, resp.Status)
	default:
		if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
			return answer, fmt.Errorf("reading the answer of %s: %w", c.base, err)
		}
	}
	return answer, nil
}

// readProblem returns the error that a local store would give.
func readProblem(document io.Reader) error {
	var p problem.Problem
	if err := json.NewDecoder(document).Decode(&p); err != nil {
		return fmt.Errorf("reading the server's error: %w", err)
	}
	job, noJob := strings.CutPrefix(p.Detail, frontier.ErrNoJob.Error())
	switch {
	case p.Status == http.StatusBadRequest:
		return invalid.Input(&p)
	case p.Status == http.StatusUnauthorized:
		return errors.New("the server requires its token; set TRAWL_TOKEN to what 'trawl token' prints for the server's user")
	case noJob:
		return fmt.Errorf("%w%s", frontier.ErrNoJob, job)
	}
	return &p
}

// callJob is call for a route of a job.
func callJob[T any](ctx context.Context, c *Client, method, job, route string, body []byte) (answer T, err error) {
	if frontier.CheckName(job) != nil { // it might lead to another route
		return answer, fmt.Errorf("%w: %q", frontier.ErrNoJob, job)
	}
	return call[T](ctx, c, method, "/v1/jobs/"+job+route, body)
}

func get[T any](ctx context.Context, c *Client, job, route string, query url.Values) (T, error) {
	return callJob[T](ctx, c, http.MethodGet, job, route+"?"+query.Encode(), nil)
}

// List returns the status of each job.
func (c *Client) List(ctx context.Context) ([]engine.Status, error) {
	list, err := call[struct{ Jobs []engine.Status }](ctx, c, http.MethodGet, "/v1/jobs", nil)
	return list.Jobs, err
}

// Status returns a job's status.
func (c *Client) Status(ctx context.Context, job string) (engine.Status, error) {
	return callJob[engine.Status](ctx, c, http.MethodGet, job, "", nil)
}

// Apply starts, pauses, resumes, stops or publishes a job.
func (c *Client) Apply(ctx context.Context, job string, action jobs.Action) (engine.Status, error) {
	return callJob[engine.Status](ctx, c, http.MethodPost, job, "/"+string(action), nil)
}

// Retry has the server reopen a job's latest run for its failed pages.
func (c *Client) Retry(ctx context.Context, job string, change jobspec.Amendment) (engine.Status, error) {
	body, err := json.Marshal(change)
	if err != nil {
		return engine.Status{}, err
	}
	return callJob[engine.Status](ctx, c, http.MethodPost, job, "/retry", body)
}

// Delete removes a job with all its runs.
func (c *Client) Delete(ctx context.Context, job string) error {
	_, err := callJob[struct{}](ctx, c, http.MethodDelete, job, "", nil)
	return err
}

// Pages returns a part of a job's pages, and the cursor of the next.
func (c *Client) Pages(ctx context.Context, job string, state frontier.PageState, cursor string, limit int) ([]frontier.Page, string, error) {
	batch, err := get[jobs.PageBatch](ctx, c, job, "/pages", url.Values{"state": {string(state)}, "cursor": {cursor}, "limit": {strconv.Itoa(limit)}})
	return batch.Pages, batch.Next, err
}

// Explain returns a URL's outcome.
func (c *Client) Explain(ctx context.Context, job, page string) ([]jobs.Explanation, error) {
	found, err := get[struct{ Pages []jobs.Explanation }](ctx, c, job, "/why", url.Values{"url": {page}})
	return found.Pages, err
}

// Notes returns the first notes of a kind on a job's items.
func (c *Client) Notes(ctx context.Context, job string, kind frontier.NoteKind, limit int) ([]frontier.Note, error) {
	list, err := get[struct{ Notes []frontier.Note }](ctx, c, job, "/notes", url.Values{"kind": {string(kind)}, "limit": {strconv.Itoa(limit)}})
	return list.Notes, err
}

// Export delivers a job's items from this process.
func (c *Client) Export(ctx context.Context, job string, destinations []string, stdout io.Writer, on jobs.ExportEvents) error {
	status, err := c.Status(ctx, job)
	if err != nil {
		return err
	}
	return jobs.ExportLog(ctx, itemLog{Client: c, status: status}, destinations, stdout, on)
}

// ExportDropped is Export for the dropped items.
func (c *Client) ExportDropped(ctx context.Context, job string, destinations []string, stdout io.Writer, on jobs.ExportEvents) error {
	status, err := c.Status(ctx, job)
	if err != nil {
		return err
	}
	return jobs.ExportLog(ctx, itemLog{Client: c, status: status, dropped: true}, destinations, stdout, on)
}

// itemLog reads a run's items from the server.
type itemLog struct {
	*Client
	status  engine.Status
	dropped bool
}

func (l itemLog) Info(context.Context) (frontier.Info, error) {
	return frontier.Info{Job: l.status.Name, Number: l.status.Run, Started: l.status.Started}, nil
}

func (l itemLog) Items(ctx context.Context, after string, limit int) ([]frontier.Item, string, error) {
	query := url.Values{"run": {strconv.Itoa(l.status.Run)}, "cursor": {after}, "limit": {strconv.Itoa(limit)}}
	if l.dropped {
		query.Set("dropped", "true")
	}
	batch, err := get[jobs.ItemBatch](ctx, l.Client, l.status.Name, "/items", query)
	items := make([]frontier.Item, len(batch.Items))
	for i, item := range batch.Items {
		if items[i], err = asStored(item); err != nil {
			return nil, "", err
		}
	}
	return items, batch.After, err
}

func asStored(item trawl.Item) (frontier.Item, error) {
	id, err := hex.DecodeString(item.ID)
	if err != nil || len(id) != len(frontier.Key{}) {
		return frontier.Item{}, fmt.Errorf("the server sent an item with the id %q", item.ID)
	}
	return frontier.Item{ID: frontier.Key(id), Type: item.Type, URL: item.URL, FetchedAt: item.FetchedAt, Data: item.Data}, nil
}
