package flow

import (
	"slices"
	"sync"
)

// Semaphore has a fixed number of slots for several users. A free slot goes to the waiting
// user that holds the fewest, and among equals to the one that asked first.
type Semaphore struct {
	size int

	mu      sync.Mutex
	free    int // zero if any request waits
	holders int // users with at least one slot
	waiting []*waiter
}

// NewSemaphore returns a semaphore with so many slots.
func NewSemaphore(size int) *Semaphore { return &Semaphore{size: size, free: size} }

// Size returns the number of slots.
func (s *Semaphore) Size() int { return s.size }

// user takes slots. One that holds none and asks for none costs nothing.
type user struct {
	sem  *Semaphore
	held int // guarded by sem.mu
}

// newUser returns a user that holds nothing.
func (s *Semaphore) newUser() *user { return &user{sem: s} }

// waiter is a place in the queue for one slot.
type waiter struct {
	user *user
	// Granted is closed once the user holds the slot.
	Granted chan struct{}
}

// Expected estimates how many more slots the user can get soon. It is at least one.
func (u *user) Expected() int {
	s := u.sem
	s.mu.Lock()
	defer s.mu.Unlock()
	equalShare := s.size / max(1, s.holders, len(s.waiting))
	return max(1, s.free, equalShare-u.held)
}

// Acquire takes a slot and returns nil if one is free. Otherwise it joins the queue.
func (u *user) Acquire() *waiter {
	s := u.sem
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free > 0 {
		u.take()
		return nil
	}
	r := &waiter{user: u, Granted: make(chan struct{})}
	s.waiting = append(s.waiting, r)
	return r
}

// Cancel leaves the queue, or releases the slot if it has been granted.
func (r *waiter) Cancel() {
	s := r.user.sem
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.waiting, r); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
		return
	}
	r.user.release()
}

// Release gives back one slot.
func (u *user) Release() {
	u.sem.mu.Lock()
	defer u.sem.mu.Unlock()
	u.release()
}

func (u *user) take() {
	u.sem.free--
	u.held++
	if u.held == 1 {
		u.sem.holders++
	}
}

func (u *user) release() {
	s := u.sem
	s.free++
	u.held--
	if u.held == 0 {
		s.holders--
	}
	if len(s.waiting) == 0 {
		return
	}
	next := 0
	for i := 1; i < len(s.waiting) && s.waiting[next].user.held > 0; i++ {
		if s.waiting[i].user.held < s.waiting[next].user.held {
			next = i
		}
	}
	r := s.waiting[next]
	s.waiting = slices.Delete(s.waiting, next, next+1)
	r.user.take()
	close(r.Granted)
}
