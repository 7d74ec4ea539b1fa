package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/plural"
)

const (
	liveInterval = 200 * time.Millisecond
	// In a log, the first line comes early, and later ones less and less often.
	firstPlainLine = 5 * time.Second
	maxPlainGap    = time.Minute
	rateWindow     = 5 * time.Second
	liveWaits      = 3
)

// showProgress reports on a job until it has ended.
func (a *app) showProgress(job *engine.Job) {
	interval := time.Second
	if a.screen.terminal {
		interval = liveInterval
		defer a.screen.show(nil)
	}
	var meter meter
	gap, last, wasPaused := firstPlainLine, time.Now(), false
	for status := range job.Watch(context.Background(), interval) {
		rate := meter.read(status.Counts)
		paused := status.State == string(frontier.Paused)
		if a.screen.terminal {
			a.screen.show(a.progressLines(status, rate))
		} else if time.Since(last) >= gap || paused != wasPaused {
			a.screen.printf("%s", strings.Join(a.progressLines(status, rate), ";"))
			gap = min(2*gap, maxPlainGap)
			last = time.Now()
			wasPaused = paused
		}
	}
}

// meter measures pages a second over the last few seconds.
type meter []reading

type reading struct {
	at    time.Time
	pages int64
}

func (m *meter) read(c engine.Counts) float64 {
	now := reading{time.Now(), c.Done + c.Missing + c.Failed}
	*m = append(*m, now)
	for len(*m) > 2 && now.at.Sub((*m)[1].at) >= rateWindow {
		*m = (*m)[1:]
	}
	first := (*m)[0]
	return float64(now.pages-first.pages) / max(now.at.Sub(first.at).Seconds(), 1e-3)
}

func (a *app) progressLines(s engine.Status, rate float64) []string {
	c := s.Counts
	head := fmt.Sprintf("%s: %s done, %s queued, %s failed, %s, %s pages/s",
		s.Name, number(c.Done), number(c.Queued+c.Active), number(c.Failed), plural.Of(c.Items, "item"), formatRate(rate))
	if len(s.Nodes) > 1 {
		head += " on " + plural.Of(len(s.Nodes), "node")
	}
	if s.State == string(frontier.Paused) {
		return []string{head, fmt.Sprintf("  paused; '%s' resumes it", a.command("resume", s.Name))}
	}
	lines := []string{head}
	for _, out := range s.Outputs {
		if out.Holding {
			lines = append(lines, clean("  the crawl is waiting for the output "+out.Name+" to catch up"))
		}
		if out.Trouble != "" {
			lines = append(lines, clean(fmt.Sprintf("  retrying the output %s, %s behind: %s", out.Name, plural.Of(c.Items-out.Delivered-out.Rejected, "item"), out.Trouble)))
		}
	}
	for _, trouble := range s.Trouble {
		lines = append(lines, "  "+clean(trouble))
	}
	if len(s.Trouble) > 0 { // hosts then wait for that, not for politeness
		return lines
	}
	var ownLimits bool
	for i, wait := range s.Waits {
		ownLimits = ownLimits || wait.Why == frontier.WaitDelay || wait.Why == frontier.WaitPerHost
		if i < liveWaits {
			lines = append(lines, "  waiting for "+clean(wait.Host)+": "+describeWait(wait, s))
		}
	}
	if more := s.Waiting - liveWaits; more > 0 {
		lines = append(lines, "  and for "+plural.Of(more, "more host"))
	}
	if ownLimits {
		lines = append(lines, "  the per-host rate limit sets the speed; change it with --delay and --per-host")
	}
	return lines
}

func describeWait(w engine.Wait, s engine.Status) string {
	pace := time.Duration(w.Seconds * float64(time.Second))
	switch {
	case w.OutageLeft > 0:
		left := time.Duration(w.OutageLeft * float64(time.Second))
		return fmt.Sprintf("%s; giving up in %v (--max-outage)", clean(w.Why), left.Round(time.Second))
	case w.Why == frontier.WaitPerHost || pace == 0:
		return clean(w.Why)
	case w.Why != frontier.WaitDelay && w.Why != "Crawl-delay":
		return fmt.Sprintf("%s, %s", clean(w.Why), formatDuration(pace))
	case s.Waiting == 1 && float64(s.Counts.Queued)*w.Seconds < 1e9:
		return fmt.Sprintf("%s of %s, about %s for what is queued", w.Why, formatDuration(pace), formatDuration(time.Duration(s.Counts.Queued)*pace))
	}
	return fmt.Sprintf("%s of %s", w.Why, formatDuration(pace))
}

func formatRate(rate float64) string {
	if rate < 10 {
		return fmt.Sprintf("%.1f", rate)
	}
	return number(int64(rate + 0.5))
}
