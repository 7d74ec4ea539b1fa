package authoring

import (
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/learn"
	"github.com/trawl/trawl/internal/web/scope"
	"github.com/trawl/trawl/internal/web/weburl"
)

// A linkScope says which links a crawl follows.
type linkScope struct{ *scope.Scope }

// scopeOf takes a valid mode.
func scopeOf(mode string, starts ...string) linkScope {
	s, _ := scope.New(trawl.Scope{Mode: mode})
	for _, start := range starts {
		if u, err := weburl.Parse(start); err == nil {
			s.AddStart(u)
		}
	}
	return linkScope{s}
}

func (s linkScope) refuses(url string) bool {
	u, err := weburl.Parse(url)
	return err == nil && s.Refuses(u) != ""
}

// scopeMode returns the narrowest mode in which a crawl from the start reaches the examples'
// pages. It is empty for the default.
func scopeMode(task learn.Request) string {
	if task.Start == "" {
		return ""
	}
	pages := namedURLs(task)
	for _, example := range task.Examples {
		for _, v := range example.Values {
			pages = append(pages, v.Click.URL)
		}
	}
	for _, mode := range []string{"", "domain"} {
		if !slices.ContainsFunc(pages, scopeOf(mode, task.Start).refuses) {
			return mode
		}
	}
	return "any"
}
