package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/server/problem"
	"github.com/trawl/trawl/internal/lib/jsonl"
	"github.com/trawl/trawl/internal/limits/quantity"
)

// bodyTime is how long a client has to send a request's body.
const bodyTime = time.Minute

type handler func(*gin.Context) error

// handle answers with a handler's error. If the answer has begun, it breaks the
// connection instead, so that a partial response cannot look complete.
func handle(h handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		switch err := h(c); {
		case err == nil:
		case c.Writer.Written():
			panic(http.ErrAbortHandler)
		default:
			c.Header("Content-Disposition", "")
			problem.Write(c.Writer, c.Request, err)
		}
	}
}

// getHandler answers with the result of get for the name in the path.
func getHandler[T any](get func(context.Context, string) (T, error)) handler {
	return func(c *gin.Context) error {
		value, err := get(c.Request.Context(), c.Param("name"))
		return reply(c, value, err)
	}
}

// updateHandler answers with the result of do for the name in the path and the body.
func updateHandler[In, Out any](a api, do func(context.Context, string, In) (Out, error)) handler {
	return func(c *gin.Context) error {
		var in In
		if err := decode(c, a.MaxBody, &in); err != nil {
			return err
		}
		out, err := do(c.Request.Context(), c.Param("name"), in)
		return reply(c, out, err)
	}
}

// callHandler answers with the result of do for the body. A shutdown cancels the call.
func callHandler[In, Out any](a api, do func(context.Context, In) (Out, error)) handler {
	return updateHandler(a, func(ctx context.Context, _ string, in In) (Out, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(a.Streams, func() { cancel(context.Cause(a.Streams)) })()
		return do(ctx, in)
	})
}

func deleteHandler(remove func(context.Context, string) error) handler {
	return func(c *gin.Context) error {
		c.Status(http.StatusNoContent)
		return remove(c.Request.Context(), c.Param("name"))
	}
}

// reply answers with a value, unless there is an error, which it returns.
func reply[T any](c *gin.Context, value T, err error) error {
	if err != nil {
		return err
	}
	line, err := jsonl.Append(nil, value)
	if err == nil {
		c.Data(c.Writer.Status(), "application/json", line)
	}
	return err
}

// replyAs is reply with an object of one member.
func replyAs[T any](c *gin.Context, member string, value T, err error) error {
	return reply(c, map[string]T{member: value}, err)
}

// decode reads a body of JSON, whatever type the request gives it, as curl's -d
// gives the wrong one. No body is an empty object.
func decode[T any](c *gin.Context, limit int64, value *T) error {
	control := http.NewResponseController(c.Writer)
	_ = control.SetReadDeadline(time.Now().Add(bodyTime)) // every protocol that is served has deadlines
	body, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return problem.New(http.StatusRequestEntityTooLarge, "the body is over %d MiB", limit>>20)
	} else if err != nil {
		return invalid.Errorf("reading the body: %w", err)
	}
	_ = control.SetReadDeadline(time.Time{})

	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0 {
		return invalid.Errorf("the body is not in UTF-8")
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		line := 1
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line += bytes.Count(body[:max(syntax.Offset-1, 0)], []byte("\n"))
		}
		return invalid.Errorf("the body is not JSON: line %d: %w", line, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decodeError(decoder.Decode(value))
}

// decodeError turns an error of package json into one that names the field.
func decodeError(err error) error {
	if err == nil {
		return nil
	}
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		name, _ := strconv.Unquote(quoted)
		return invalid.Fieldf(name, "unknown field; /openapi.json lists them")
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || wrong.Field == "" {
		return invalid.Errorf("the body must be a JSON object")
	}
	wanted := map[reflect.Kind]string{
		reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Map: "an object",
		reflect.Struct: "an object", reflect.Int: "a whole number",
	}
	return invalid.Fieldf(wrong.Field, "found a JSON %s where %s belongs", wrong.Value, wanted[wrong.Type.Kind()])
}

// onlyParameters refuses a query that has others, since a misspelt one would
// otherwise give a wrong answer that looks right.
func onlyParameters(c *gin.Context, known ...string) error {
	query, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return invalid.Errorf("the query cannot be read: %w", err)
	}
	for name := range query {
		if !slices.Contains(known, name) {
			return invalid.Fieldf(name, "unknown parameter; this route takes %s", strings.Join(known, ", "))
		}
	}
	return nil
}

// window reads the part of a list that a query asks for.
func window(c *gin.Context, known ...string) (w jobs.Window, err error) {
	if err := onlyParameters(c, known...); err != nil {
		return w, err
	}
	for name, n := range map[string]*int{"limit": &w.Limit, "run": &w.Run} {
		if text := c.Query(name); text != "" {
			if *n, err = quantity.AtLeast(1)(text); err != nil {
				return w, invalid.FieldError{Field: name, Err: err}
			}
		}
	}
	w.Cursor = c.Query("cursor")
	return w, nil
}
