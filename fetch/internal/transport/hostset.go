package transport

import (
	"sync"

	"github.com/trawl/trawl/internal/lib/cache"
)

// maxHosts bounds a hostSet. A host that is forgotten costs one failed attempt.
const maxHosts = 10_000

// hostSet remembers the hosts that need a workaround. The zero value is empty.
type hostSet struct {
	mu    sync.Mutex
	hosts *cache.Map[bool]
}

func (s *hostSet) add(addr string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hosts == nil {
		s.hosts = cache.New[bool](maxHosts)
	}
	s.hosts.Put(addr, true, 1)
}

func (s *hostSet) has(addr string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hosts == nil {
		return false
	}
	found, _ := s.hosts.Get(addr)
	return found
}
