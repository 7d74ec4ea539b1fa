package service

import (
	"cmp"
	"iter"
	"maps"
	"net/http"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits"
)

// Recipe is all that makes a job's spider, as plain data. It is kept with each
// run, so that a later command can make the same spider.
type Recipe struct {
	Name string `json:"name,omitempty"`
	Source
	Starts
	Content
	Confinement
	Nightly
	// Remote says that the job has workers, so that its labels count.
	Remote bool `json:"remote,omitempty"`

	// What is set here beats the spider's own settings.
	Scope        trawl.Scope  `json:"scope"`
	Limits       trawl.Limits `json:"limits"`
	Header       http.Header  `json:"header,omitempty"`
	UserAgent    string       `json:"user_agent,omitempty"`
	IgnoreRobots bool         `json:"ignore_robots,omitempty"`
}

// spider makes the recipe's spider.
func (r *Recipe) spider(opts Options) (*trawl.Spider, error) {
	def, err := r.baseSpider(opts)
	if err != nil {
		return nil, err
	}
	return r.complete(def.Spider, opts)
}

// complete applies the recipe's other settings to its base spider.
func (r *Recipe) complete(s *trawl.Spider, opts Options) (*trawl.Spider, error) {
	ranges := s.MoreStart
	if err := r.addStarts(s, opts); err != nil {
		return nil, err
	}
	if ranges != nil && len(r.Lists) > 0 {
		s.MoreStart = both(ranges, s.MoreStart)
	}
	r.override(s)
	r.applyContent(s)
	r.applyNightly(s)
	return s, nil
}

func both(first, second iter.Seq2[trawl.Request, error]) iter.Seq2[trawl.Request, error] {
	return func(yield func(trawl.Request, error) bool) {
		for req, err := range first {
			if !yield(req, err) {
				return
			}
		}
		second(yield)
	}
}

func (r *Recipe) override(s *trawl.Spider) {
	s.Name = cmp.Or(r.Name, s.Name)
	s.Scope.Mode = cmp.Or(r.Scope.Mode, s.Scope.Mode)
	if len(r.Scope.Include) > 0 {
		s.Scope.Include = r.Scope.Include
	}
	if len(r.Scope.Exclude) > 0 {
		s.Scope.Exclude = r.Scope.Exclude
	}
	if len(r.Scope.DropParams) > 0 {
		s.Scope.DropParams = r.Scope.DropParams
	}
	s.Limits = limits.Overlay(r.Limits, s.Limits)
	s.Header = OverlayHeader(r.Header, s.Header)
	s.UserAgent = cmp.Or(r.UserAgent, s.UserAgent)
	s.IgnoreRobots = s.IgnoreRobots || r.IgnoreRobots
}

// OverlayHeader returns the fields of top, and the others from under.
func OverlayHeader(top, under http.Header) http.Header {
	header := http.Header{}
	maps.Copy(header, under)
	maps.Copy(header, top)
	return header
}
