//go:build unix

package transport

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// poll reads what has already arrived, with one system call.
func (s *socket) poll(p []byte) (int, error) {
	if s.raw == nil {
		return s.pollByDeadline(p)
	}
	var n int
	var readErr error
	err := s.raw.Read(func(fd uintptr) bool {
		n, readErr = syscall.Read(int(fd), p)
		return true
	})
	switch {
	case err != nil:
		return 0, err
	case errors.Is(readErr, syscall.EAGAIN):
		return 0, os.ErrDeadlineExceeded
	case readErr != nil:
		return 0, readErr
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}
