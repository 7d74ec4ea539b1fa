package multipage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/engine/internal/task"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/internal/web/weburl"
)

// retryMember is in the stored request of a retry entry, and lists the links that failed.
const retryMember = `"failed_links":`

// deferral holds back the items of a page that need a linked page that failed. The item log
// cannot change, so an item that went out with nulls could never be completed.
//
// The page is done, with its other items and its links. It gets a retry entry as a child, which
// is the same request under another key. That entry is recorded as failed, so it stands for
// the missing items in the run's totals, and "trawl retry" queues it like any failed page.
type deferral struct {
	retried []string // the links that the page is parsed again for, if it is a retry entry

	item   []unreadLink // the failed links of the item at hand
	isDue  bool         // the item at hand has one of the retried links
	failed []unreadLink // the failed links of all deferred items
	asked  []string     // those of the retried links that the parser asked for
}

func deferralOf(t *task.Task) deferral {
	if !bytes.Contains(t.Lease.Request, []byte(retryMember)) {
		return deferral{}
	}
	var stored struct {
		Links []string `json:"failed_links"`
	}
	_ = json.Unmarshal(t.Lease.Request, &stored) // the task was read from it
	return deferral{retried: stored.Links}
}

func (d *deferral) isRetry() bool { return d.retried != nil }

// note records the answer for a link of the item at hand.
func (d *deferral) note(url string, result linked.Result) {
	if slices.Contains(d.retried, url) {
		d.isDue, d.asked = true, append(d.asked, url)
	}
	if result.State == linked.Failed {
		d.item = append(d.item, unreadLink{url, result})
	}
}

func (d *deferral) endItem() linked.Verdict {
	failed, isDue := d.item, d.isDue
	d.item, d.isDue = nil, false
	switch {
	case failed != nil:
		d.failed = append(d.failed, failed...)
		return linked.Defer
	case d.isRetry() && !isDue:
		return linked.Repeat
	}
	return linked.Give
}

// finish adds the retry entry for the deferred items. If the page has nothing else to give,
// it returns the page's failure instead.
func (d *deferral) finish(t *task.Task, out *trawl.Output) *trawl.Error {
	if d.isRetry() {
		out.Requests = nil // the page has given them
	}
	if d.failed == nil {
		return nil
	}
	var urls []string
	for _, link := range d.failed {
		urls = append(urls, link.url)
	}
	urls = slices.Compact(slices.Sorted(slices.Values(urls)))
	givesItems := slices.ContainsFunc(out.Items, func(item trawl.Item) bool { return string(item.Data) != linked.Placeholder })
	failure := &trawl.Error{Reason: "linked page failed", Err: fmt.Errorf("%s: %s", d.failed[0].url, d.failed[0].Reason)}
	if !givesItems && len(out.Requests) == 0 || slices.Equal(urls, d.retried) {
		return failure
	}
	t.Result.Children = append(t.Result.Children, retryEntry(t, urls, failure))
	return nil
}

func retryEntry(t *task.Task, links []string, failure *trawl.Error) frontier.Entry {
	// The new member goes last, where it overrides an earlier one and leaves the marks in front.
	encoded, _ := json.Marshal(links)
	members := bytes.TrimSuffix(t.Lease.Request, []byte("}"))
	request := slices.Concat(members, []byte(","+retryMember), encoded, []byte("}"))
	u, _ := weburl.Parse(t.Lease.URL) // it was fetched
	return frontier.Entry{
		Key: frontier.NewKey("retry", t.Lease.Key.String()), Host: u.HostPort(), URL: t.Lease.URL, Request: request,
		Failure: &frontier.Failure{Reason: failure.Reason, Detail: task.Clip(failure.Err.Error())},
	}
}

// toReport returns the unread links that no retry entry stands for, and the retried links
// whose items are lost because the page has changed.
func (d *deferral) toReport(unread []unreadLink) []unreadLink {
	unread = slices.DeleteFunc(unread, func(link unreadLink) bool {
		return slices.ContainsFunc(d.failed, func(failed unreadLink) bool { return failed.url == link.url })
	})
	for _, url := range d.retried {
		if !slices.Contains(d.asked, url) {
			unread = append(unread, unreadLink{url, linked.Result{State: linked.Failed, Reason: "no longer linked"}})
		}
	}
	return unread
}
