package changes

import (
	"context"
	"errors"
	"maps"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/frontier"
)

const (
	unreadKey = "doubts"
	// maxUnread bounds the memory for pages that were not read. A run with more
	// calls nothing removed.
	maxUnread = 500_000
)

// Unread knows which items may be hidden by the pages that a run did not read.
//
// Such a page hides the items that it gave. One that led to others or gave
// several, as a list does, may hide any item, since items move from one page of a
// list to the next; so may a new page, of which nothing is known. A page that the
// base did not read either hides only what it hid then, or one broken link would
// postpone every removal forever.
type Unread struct {
	run, base frontier.Run // base may be nil
	storedUnread
	loaded, saved bool
	newList       bool // one of Lists was not unread in the base
	pages         map[string]*unreadPage
	missing       map[string]bool
	postponed     Postponed
}

// storedUnread is the part of Unread that is stored for the next run.
type storedUnread struct {
	// Truncated says that a limit ended the run.
	Truncated bool `json:"cut,omitempty"`
	// Lists has the unread pages that may hide any older item, and Redirects
	// has where unread pages used to redirect to.
	Lists     map[string]bool   `json:"lists,omitempty"`
	Redirects map[string]string `json:"led,omitempty"`
}

// unreadPage is what the base knows of a page that the run did not read.
type unreadPage struct {
	failed          bool // in the run; otherwise it was skipped
	was             frontier.PageState
	children, items int
}

// NewUnread reads nothing until MayHide is called.
func NewUnread(run, base frontier.Run) *Unread {
	return &Unread{
		run: run, base: base, storedUnread: storedUnread{Lists: map[string]bool{}, Redirects: map[string]string{}},
		pages: map[string]*unreadPage{}, missing: map[string]bool{},
	}
}

// MayHide reports whether the absence of an item from url may be due to a failure or a
// limit, or is [Postponed]. older says that the item is not in the base's own log.
func (u *Unread) MayHide(ctx context.Context, url string, older bool) (bool, error) {
	if !u.loaded {
		if err := u.load(ctx); err != nil {
			return false, err
		}
		u.loaded = true
	}
	if u.pages[url] != nil || !older && u.postponed.Pages[url] {
		return true, nil
	}
	hidesAll := u.Truncated || u.newList || older && len(u.Lists) > 0
	hidesAll = hidesAll || u.postponed.coversOlder() || !older && u.postponed.NewRemovals
	return hidesAll && !u.missing[url], nil
}

// Save stores with the run what the next one needs, if MayHide has been called. It
// adds to what was saved for another base.
func (u *Unread) Save(ctx context.Context) error {
	if u.saved || !u.loaded {
		return nil
	}
	merged := storedUnread{Truncated: u.Truncated, Lists: maps.Clone(u.Lists), Redirects: maps.Clone(u.Redirects)}
	if err := frontier.GetJSON(ctx, u.run, unreadKey, &merged); err != nil {
		return err
	}
	u.saved = true
	return frontier.PutJSON(ctx, u.run, unreadKey, merged)
}

func (u *Unread) load(ctx context.Context) error {
	if err := u.readRun(ctx); err != nil || len(u.pages) == 0 {
		return err
	}
	var earlier storedUnread
	if u.base != nil {
		if err := frontier.GetJSON(ctx, u.base, unreadKey, &earlier); err != nil {
			return err
		}
		if err := u.readBase(ctx, earlier); err != nil {
			return err
		}
	}
	for url, page := range u.pages {
		single := page.children == 0 && page.items == 1
		isNew := page.failed && page.was != frontier.PageDone && page.was != frontier.PageFailed
		if page.was == frontier.PageDone && !single || isNew || u.base == nil {
			u.Lists[url] = true
			u.newList = true
		} else if earlier.Lists[url] {
			u.Lists[url] = true
		}
	}
	return nil
}

// readRun notes the pages that the run did not read, and those that are gone.
func (u *Unread) readRun(ctx context.Context) error {
	info, err := u.run.Info(ctx)
	if err != nil {
		return err
	}
	if u.postponed, err = PostponedBy(ctx, u.run); err != nil {
		return err
	}
	skips := info.Reasons[frontier.PageSkipped]
	u.Truncated = skips[frontier.MaxPages]+skips[frontier.MaxTime]+info.Pages[frontier.PageQueued]+info.Pages[frontier.PageActive] > 0
	u.Truncated = u.Truncated || info.Counters[coverage.PartialPages] > 0
	for _, state := range []frontier.PageState{frontier.PageFailed, frontier.PageSkipped, frontier.PageMissing} {
		for page, err := range frontier.AllPages(ctx, u.run, state) {
			if err != nil {
				return err
			}
			if !u.notePage(page) {
				break
			}
		}
	}
	return nil
}

// notePage reports whether there is room for more pages in that state.
func (u *Unread) notePage(page frontier.Page) bool {
	switch {
	case page.State == frontier.PageMissing:
		u.missing[page.URL] = true
		u.missing[page.Final] = true
		return len(u.missing) < maxUnread
	case page.Reason == frontier.MaxPages || page.Reason == frontier.MaxTime:
	case page.Reason == frontier.OutOfScope && page.Final == "":
		// A page that left the scope counts as removed, unless a redirect led out of the scope.
	default:
		u.pages[page.URL] = &unreadPage{failed: page.State == frontier.PageFailed}
	}
	u.Truncated = u.Truncated || len(u.pages) >= maxUnread
	return len(u.pages) < maxUnread
}

// readBase finds what each unread page gave when it was last read.
func (u *Unread) readBase(ctx context.Context, earlier storedUnread) error {
	for url, to := range earlier.Redirects {
		if u.pages[url] != nil {
			u.Redirects[url] = to
		}
	}
	for page, err := range frontier.AllPages(ctx, u.base, "") {
		if err != nil {
			return err
		}
		if unread := u.pages[page.URL]; unread != nil && unread.was != frontier.PageDone {
			unread.was = page.State
			if page.Final != "" && page.State == frontier.PageDone {
				u.Redirects[page.URL] = page.Final
			}
		}
		if parent := u.pages[page.Parent]; parent != nil && page.State != frontier.PageSkipped {
			parent.children++
		}
	}
	for url, to := range u.Redirects { // an item has the URL at which redirects ended
		if u.pages[to] == nil {
			u.pages[to] = u.pages[url]
		}
	}
	for items, err := range frontier.ItemBatches(ctx, u.base) {
		if errors.Is(err, frontier.ErrTrimmed) {
			return nil // no page is then known to have given a single item
		} else if err != nil {
			return err
		}
		for _, item := range items {
			if page := u.pages[item.URL]; page != nil {
				page.items++
			}
		}
	}
	return nil
}
