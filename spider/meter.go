package spider

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/coverage"
)

// sampleEvery bounds the counters that name a page where a field was empty.
const sampleEvery = time.Hour

// meter counts how often a field or a rule matches. A nil meter counts nothing.
type meter struct {
	coverage.Counters
	labels  []string     // a field's selectors, in each parser that has it
	sampled atomic.Int64 // when, in Unix seconds
}

// meterSet is a spider's meters, by the counter of their hits.
type meterSet map[string]*meter

func (set meterSet) meter(counters coverage.Counters) *meter {
	if set[counters.Hit] == nil {
		set[counters.Hit] = &meter{Counters: counters}
	}
	return set[counters.Hit]
}

func (set meterSet) ruleMeter(label string) *meter { return set.meter(coverage.ForRule(label)) }

func (set meterSet) fieldMeter(path, label string) *meter {
	m := set.meter(coverage.ForField(path))
	if !slices.Contains(m.labels, label) {
		m.labels = append(m.labels, label)
	}
	return m
}

func (m *meter) label() string { return strings.Join(m.labels, " or ") }

func (m *meter) note(p *page, hit, unreadable bool) {
	if m == nil {
		return
	}
	if unreadable {
		p.out.Count(m.Unreadable, 1)
	}
	if hit {
		p.out.Count(m.Hit, 1)
	} else if p.out.Count(m.Miss, 1); p.out.Counters[m.Miss] == 1 {
		p.missed = append(p.missed, m)
	}
}

// sample records the page as one with a miss, unless another was a short time ago.
func (m *meter) sample(p *page) {
	now, last := time.Now().Unix(), m.sampled.Load()
	if now-last >= int64(sampleEvery.Seconds()) && m.sampled.CompareAndSwap(last, now) {
		p.out.Count(m.Sample(p.URL), 1)
	}
}
