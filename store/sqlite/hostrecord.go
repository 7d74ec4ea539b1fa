package sqlite

import (
	"slices"
	"time"
)

const (
	// timeSlice is how long a process keeps a host that another is waiting for,
	// counted from when it could first use it.
	timeSlice = 50 * time.Millisecond
	// idleSlice is how long it keeps one that it does not use, as when all its
	// fetchers are busy with other hosts.
	idleSlice = 100 * time.Millisecond
)

// hostRecord is what the processes on a store know of a host.
//
// Only the owner starts requests to the host. The others' requests in flight can
// then only end, so the owner keeps the limits even if its copy is out of date.
type hostRecord struct {
	Owner     string     // a member's ID, or ""
	Users     []hostUser // in the order in which they become the owner
	LastStart time.Time
	HoldUntil time.Time
	HoldWhy   string
}

// hostUser is a process that has work on a host.
type hostUser struct {
	ID      string
	PerHost int
	Delay   time.Duration
	Active  int  // its requests in flight
	Waiting bool // it wants to start one
	// Reserving says that it waits for a reservation, and Reserved that it has one.
	Reserving, Reserved bool
}

// hostShare is what other processes add to the state of a host. It is zero while
// there are none.
type hostShare struct {
	blocked    bool      // this process is not the owner
	sliceStart time.Time // if it is
	perHost    int       // the strictest of their limits, or 0
	delay      time.Duration
	active     int
	reserved   bool
}

// membership is one process's view of all, at one time.
type membership struct {
	self   string
	others map[string]bool
	// complete says that all have published their hosts, so a host with no owner is free.
	complete bool
	now      time.Time
}

// merge brings a record and its host up to date with each other, and reports
// whether the record has changed. It may block the host. Only the caller unblocks
// it, once the record is stored.
func (r *hostRecord) merge(h *host, m membership) (changed bool) {
	before := *r
	before.Users = slices.Clone(r.Users)

	r.removeDead(m)
	r.mergeTimes(h, m.now)
	r.updateUser(h, m)
	h.share.takeLimits(r.Users, m.self)
	if r.Owner == "" && m.complete && r.index(m.self) >= 0 {
		r.Owner = m.self
	}
	if r.Owner == m.self {
		r.rotateOwner(h, m.now)
	}
	if r.Owner != m.self {
		h.share.blocked = true
	}
	return r.Owner != before.Owner || !slices.Equal(r.Users, before.Users) ||
		!r.LastStart.Equal(before.LastStart) || !r.HoldUntil.Equal(before.HoldUntil)
}

func (r *hostRecord) index(id string) int {
	return slices.IndexFunc(r.Users, func(u hostUser) bool { return u.ID == id })
}

// contended reports whether a process uses the host and does not have it to itself.
func (r *hostRecord) contended(id string) bool {
	return r.index(id) >= 0 && (len(r.Users) > 1 || r.Owner != id)
}

func (r *hostRecord) removeDead(m membership) {
	r.Users = slices.DeleteFunc(r.Users, func(u hostUser) bool { return u.ID != m.self && !m.others[u.ID] })
	if r.Owner != "" && r.index(r.Owner) < 0 {
		r.Owner, r.LastStart = "", m.now // it may have started a request just before it died
	}
}

// mergeTimes gives both the later start and the longer hold.
func (r *hostRecord) mergeTimes(h *host, now time.Time) {
	if r.LastStart.After(now) { // the clock was set back
		r.LastStart = now
	}
	if r.LastStart.After(h.lastStart) {
		h.lastStart, h.lastToken = r.LastStart, 0 // an unused slot of ours cannot undo it
	} else {
		r.LastStart = h.lastStart
	}
	if r.HoldUntil.After(h.hold.until) {
		h.hold = hold{r.HoldUntil, r.HoldWhy}
	} else {
		r.HoldUntil, r.HoldWhy = h.hold.until, h.hold.why
	}
}

// updateUser adds, changes or removes this process's entry.
func (r *hostRecord) updateUser(h *host, m membership) {
	if len(h.lanes) == 0 {
		r.Users = slices.DeleteFunc(r.Users, func(u hostUser) bool { return u.ID == m.self })
		if r.Owner == m.self {
			r.Owner = ""
		}
		return
	}
	user := hostUser{ID: m.self, Active: h.active, Waiting: h.wanted(m.now), Reserving: h.reservers > 0, Reserved: h.reservation != 0}
	user.PerHost, user.Delay = h.ownLimits()
	if i := r.index(m.self); i >= 0 {
		r.Users[i] = user
	} else {
		r.Users = append(r.Users, user)
	}
}

// rotateOwner passes the host to the next user that waits, if the owner has had its share.
func (r *hostRecord) rotateOwner(h *host, now time.Time) {
	owner := r.index(r.Owner)
	if h.share.blocked { // it has only just become the owner
		h.share.sliceStart = now
	}
	mayKeep := r.Users[owner].Waiting && !h.sliceOver(now)
	// An owner that waits for a slot must not keep the host from the page that has the slot.
	_, free := h.nextStart()
	if mayKeep && (free || h.reservers > 0) {
		return
	}
	for step := 1; step < len(r.Users); step++ {
		if next := r.Users[(owner+step)%len(r.Users)]; next.Reserving || next.Waiting && !mayKeep {
			r.Owner = next.ID
			return
		}
	}
}

// sliceOver reports whether the owner has had its share of the host.
func (h *host) sliceOver(now time.Time) bool {
	at, free := h.nextStart()
	if h.lastStart.After(h.share.sliceStart) {
		end := h.share.sliceStart.Add(timeSlice)
		return now.After(end) || at.After(end)
	}
	if !free || at.After(now) { // it has had no chance yet
		h.share.sliceStart = now
	}
	return now.Sub(h.share.sliceStart) > idleSlice
}

func (s *hostShare) takeLimits(users []hostUser, self string) {
	s.perHost, s.delay, s.active, s.reserved = 0, 0, 0, false
	for _, u := range users {
		if u.ID == self {
			continue
		}
		if s.perHost == 0 || u.PerHost < s.perHost {
			s.perHost = u.PerHost
		}
		s.delay = max(s.delay, u.Delay)
		s.active += u.Active
		s.reserved = s.reserved || u.Reserved
	}
}

// wanted reports whether this process would start a request to the host. A run
// that is paused has work, but asks for no lease.
func (h *host) wanted(now time.Time) bool {
	return h.visitors > 0 || slices.ContainsFunc(h.lanes, func(l *lane) bool {
		return l.hasWork() && (l.queue.sleepers.Load() > 0 || now.Sub(l.queue.lastLease) < time.Second)
	})
}
