package server

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
)

// rereadEvery is how soon a renewed certificate is noticed.
const rereadEvery = time.Minute

// TLSConfig serves the certificate in a pair of files, and follows its renewals.
func TLSConfig(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	if certFile == "" || keyFile == "" {
		return nil, invalid.Errorf("give both --tls-cert and --tls-key")
	}
	first, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, invalid.Errorf("reading the certificate: %w", err)
	}
	var mu sync.Mutex
	current, read := &first, time.Now()
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) >= rereadEvery {
			if renewed, err := tls.LoadX509KeyPair(certFile, keyFile); err == nil {
				current = &renewed
			} else {
				log.Warn("the certificate cannot be read again, so the old one is still used", slog.Any("error", err))
			}
			read = time.Now()
		}
		return current, nil
	}}, nil
}
