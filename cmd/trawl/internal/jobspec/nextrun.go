package jobspec

import (
	"bytes"
	"cmp"

	"github.com/trawl/trawl/internal/limits"
)

// ForNextRun returns the settings of the run that follows s.
func (s *Served) ForNextRun() *Served {
	next := *s
	next.Spec.Spider = cmp.Or(s.NextSpider, s.Spec.Spider)
	next.NextSpider = ""
	next.ParsersChanged = false
	if s.NextSpider != "" {
		next.InheritLimits(s)
	}
	return &next
}

// InheritLimits takes the limits that were set for the job beside its spider, except each
// one that the spider has changed since. So the later edit wins. earlier may be nil.
func (s *Served) InheritLimits(earlier *Served) {
	if earlier == nil || earlier.Spec.Submitted != s.Spec.Submitted {
		return
	}
	s.Spec.Limits = earlier.Spec.Limits
	was, errWas := earlier.Spec.Definition(nil)
	now, errNow := s.Spec.Definition(nil)
	if errWas != nil || errNow != nil { // a job of bare URLs has no spider
		return
	}
	for _, limit := range limits.All() {
		if !bytes.Equal(limit.JSON(was.Spider.Limits), limit.JSON(now.Spider.Limits)) {
			limit.Clear(&s.Spec.Limits)
		}
	}
}
