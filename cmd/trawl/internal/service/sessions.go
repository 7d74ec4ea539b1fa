package service

import "github.com/trawl/trawl/internal/conn/guard"

// SessionStore returns where a server keeps the dashboard's sessions.
func (s *Service) SessionStore() guard.Store { return s.store }
