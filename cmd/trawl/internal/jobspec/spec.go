// Package jobspec turns flags, an API submission or a spider file into a job that
// the engine can run.
//
// A [Spec] holds the job's settings and is stored with each run. [Options] holds
// the settings of the current process and is never stored. [Resolve] combines the
// two into a spider and an engine.Config.
package jobspec

import (
	"cmp"
	"iter"
	"maps"
	"net/http"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/limits"
	"github.com/trawl/trawl/spider"
)

// Spec describes a job's spider as plain data. It is stored with each run, so that
// a later command can build the same spider. Its JSON form must not change.
type Spec struct {
	Name string `json:"name,omitempty"`
	Source
	Starts
	Content
	Confinement
	Nightly
	// Remote says that the job has workers, so worker labels apply.
	Remote bool `json:"remote,omitempty"`

	// These override the spider's own settings.
	Scope        trawl.Scope  `json:"scope"`
	Limits       trawl.Limits `json:"limits"`
	Header       http.Header  `json:"header,omitempty"`
	UserAgent    string       `json:"user_agent,omitempty"`
	IgnoreRobots bool         `json:"ignore_robots,omitempty"`
}

// NewSpider builds the spec's spider.
func (spec *Spec) NewSpider(opts Options) (*trawl.Spider, error) {
	def, err := spec.NewDefinition(opts)
	if err != nil {
		return nil, err
	}
	return def.Spider, nil
}

// NewDefinition is NewSpider for a caller that must open the spider's programs too.
func (spec *Spec) NewDefinition(opts Options) (*spider.Definition, error) {
	def, err := spec.baseSpider(opts)
	if err != nil {
		return nil, err
	}
	def.Spider, err = spec.complete(def.Spider, opts)
	return def, err
}

// complete applies the spec's other settings to its base spider.
func (spec *Spec) complete(s *trawl.Spider, opts Options) (*trawl.Spider, error) {
	ranges := s.MoreStart
	if err := spec.addStarts(s, opts); err != nil {
		return nil, err
	}
	if ranges != nil && len(spec.Lists) > 0 {
		s.MoreStart = concat(ranges, s.MoreStart)
	}
	spec.Override(s)
	spec.applyNightly(s)
	return s, nil
}

func concat(first, second iter.Seq2[trawl.Request, error]) iter.Seq2[trawl.Request, error] {
	return func(yield func(trawl.Request, error) bool) {
		for req, err := range first {
			if !yield(req, err) {
				return
			}
		}
		second(yield)
	}
}

// Override applies the spec's name, scope, limits, request and content settings to a spider.
func (spec *Spec) Override(s *trawl.Spider) {
	s.Name = cmp.Or(spec.Name, s.Name)
	s.Scope.Mode = cmp.Or(spec.Scope.Mode, s.Scope.Mode)
	if len(spec.Scope.Include) > 0 {
		s.Scope.Include = spec.Scope.Include
	}
	if len(spec.Scope.Exclude) > 0 {
		s.Scope.Exclude = spec.Scope.Exclude
	}
	if len(spec.Scope.DropParams) > 0 {
		s.Scope.DropParams = spec.Scope.DropParams
	}
	s.Limits = limits.Overlay(spec.Limits, s.Limits)
	s.Header = OverlayHeader(spec.Header, s.Header)
	s.UserAgent = cmp.Or(spec.UserAgent, s.UserAgent)
	s.IgnoreRobots = s.IgnoreRobots || spec.IgnoreRobots
	spec.applyContent(s)
}

// OverlayHeader returns the fields of top, and the others from under.
func OverlayHeader(top, under http.Header) http.Header {
	header := http.Header{}
	maps.Copy(header, under)
	maps.Copy(header, top)
	return header
}
