package task

import (
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"github.com/trawl/trawl"
)

// maxDetail bounds what is stored of an error, which may quote a page.
const maxDetail = 2000

// Clip shortens text that is to be stored, and makes it valid UTF-8.
func Clip(s string) string {
	if len(s) > maxDetail {
		s = s[:maxDetail] + "…"
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// StatusError returns the error for an HTTP status. Its Retry says whether the status is temporary.
func StatusError(status int) *trawl.Error {
	return &trawl.Error{Reason: fmt.Sprintf("HTTP %d", status), Retry: IsTemporary(status)}
}

// IsTemporary reports whether a request that got a status may succeed later.
func IsTemporary(status int) bool {
	return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

// AsError returns err as a *trawl.Error. It uses the reason and flags of fallback if
// err has none.
func AsError(err error, fallback trawl.Error) *trawl.Error {
	if e, ok := errors.AsType[*trawl.Error](err); ok {
		if e.Reason != "" {
			return e
		}
		named := *e
		named.Reason = fallback.Reason
		return &named
	}
	fallback.Err = err
	return &fallback
}

// Recover turns a panic in a user's code into an error. It must be deferred.
func Recover(reason string, err *error) {
	if p := recover(); p != nil {
		*err = &trawl.Error{Reason: reason, Err: fmt.Errorf("%v, at %s", p, panicSite())}
	}
}

// panicSite returns the file and line that panicked, from a deferred function.
func panicSite() string {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
