package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch/internal/transport"
	"github.com/trawl/trawl/internal/limits/openfiles"
	"github.com/trawl/trawl/internal/web/failure"
)

// explain gives the error of a request that got no response a reason, and says
// whether another try could help.
func explain(err error) error {
	reason := "network error"
	switch {
	case openfiles.Exhausted(err):
		return &trawl.Error{Reason: openfiles.Reason, Err: err, Blameless: true}
	case isBadCertificate(err):
		// The download of a missing intermediate may work the next time.
		download, _ := errors.AsType[*trawl.Error](err)
		temporary := download != nil && (download.Retry || download.Blameless) || errors.Is(err, context.DeadlineExceeded)
		return &trawl.Error{Reason: failure.BadCertificate, Err: err, Retry: temporary}
	case is[*trawl.Error](err):
		return err
	case is[tls.RecordHeaderError](err):
		return &trawl.Error{Reason: failure.NotTLS, Err: err}
	case is[*transport.TunnelError](err):
		reason = "proxy did not connect"
	case is[*net.DNSError](err):
		reason = "DNS failure"
	case errors.Is(err, errRefused):
		reason = "connection refused"
	case errors.Is(err, errReset), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		reason = "connection closed"
	}
	return &trawl.Error{Reason: reason, Err: err, Retry: true}
}

// isBadCertificate is true for a site's certificate. A proxy's is a proxy failure.
func isBadCertificate(err error) bool {
	return is[*tls.CertificateVerificationError](err) && !is[*transport.ProxyError](err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
