//go:build !unix

package transport

func (s *socket) poll(p []byte) (int, error) { return s.pollByDeadline(p) }
