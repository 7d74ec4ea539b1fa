package session

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/web/weburl"
)

func TestRedirectOfAPageWithActions(t *testing.T) {
	const start = "https://own.test/#/a"
	for _, c := range []struct {
		location string
		done     int
		want     string
	}{
		{"/b", 0, "https://own.test/b#/a with 2 actions"},
		{"/b#", 1, "https://own.test/b with 1 actions"},
		{"https://other.test/#/c", 9, "https://other.test/#/c with 0 actions"},
		{"https://other.test/", 0, "unsafe redirect"},
		{"http://own.test/", 0, "unsafe redirect"},
	} {
		u, _ := weburl.Parse(start)
		actions := []trawl.Action{{Fill: "input", Value: "a password"}, {Press: "Enter"}}
		r := task.Route{URL: u.WithRoute(start), Request: trawl.Request{URL: start, Render: true, Actions: actions}}
		failure := Redirect(&r, &trawl.Response{Status: http.StatusSeeOther, Header: http.Header{"Location": {c.location}}, ActionsDone: c.done})
		got := fmt.Sprintf("%s with %d actions", r.Request.URL, len(r.Request.Actions))
		if failure != nil {
			got = failure.Reason
		}
		if got != c.want {
			t.Errorf("to %s after %d actions: got %s, want %s", c.location, c.done, got, c.want)
		}
	}
}
