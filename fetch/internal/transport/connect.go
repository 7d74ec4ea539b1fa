package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"
)

const (
	// setupTimeout bounds the making of a connection, which may outlive its request.
	setupTimeout = 2 * time.Minute
	// helloTimeout is how long a server has to answer a large ClientHello.
	helloTimeout = 5 * time.Second
)

// classicCurves leave out the post-quantum key share, which makes a ClientHello larger
// than one packet. Some servers and firewalls hang up on that, or never answer.
var classicCurves = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}

// stream is a connection that is ready for HTTP.
type stream struct {
	net.Conn         // the top layer
	socket   *socket // the bottom layer
	protocol string  // what ALPN chose
}

// connect opens a stream to an endpoint. protocols are offered by ALPN.
func (t *Transport) connect(ctx context.Context, to endpoint, protocols ...string) (stream, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if !to.secure {
		return t.open(ctx, to.addr)
	}
	smallHello := t.needsSmallHello.has(to.addr)
	for {
		s, err := t.open(ctx, to.addr)
		if err != nil {
			return stream{}, err
		}
		answered, err := t.handshake(ctx, &s, to.addr, protocols, smallHello)
		if err == nil {
			if smallHello {
				t.needsSmallHello.add(to.addr)
			}
			return s, nil
		}
		_ = s.socket.Close()
		_, notTLS := errors.AsType[tls.RecordHeaderError](err)
		if smallHello || answered || notTLS || ctx.Err() != nil {
			return stream{}, err
		}
		smallHello = true
	}
}

// open connects to addr, through the proxy if there is one. With no addr, the stream
// ends at the proxy.
func (t *Transport) open(ctx context.Context, addr string) (stream, error) {
	if t.cfg.Proxy == nil {
		return t.dial(ctx, addr)
	}
	s, err := t.dialProxy(ctx)
	if err != nil {
		return stream{}, &ProxyError{Err: err}
	}
	if addr == "" {
		return s, nil
	}
	if err := t.tunnel(ctx, s, addr); err != nil {
		_ = s.socket.Close()
		return stream{}, err
	}
	return s, nil
}

func (t *Transport) dial(ctx context.Context, addr string) (stream, error) {
	c, err := t.cfg.Dial(ctx, addr)
	if err != nil {
		return stream{}, err
	}
	s := newSocket(c)
	return stream{Conn: s, socket: s}, nil
}

// handshake adds TLS to a stream. answered reports whether it got as far as the
// server's certificates.
func (t *Transport) handshake(ctx context.Context, s *stream, addr string, protocols []string, smallHello bool) (answered bool, _ error) {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return false, err
	}
	config := t.cfg.TLS.Clone()
	config.ServerName = host
	config.NextProtos = protocols
	if smallHello {
		config.CurvePreferences = classicCurves
	} else {
		_ = s.socket.SetReadDeadline(time.Now().Add(helloTimeout)) // a closed socket fails the handshake
	}
	config.InsecureSkipVerify = true // VerifyConnection makes the same checks
	config.VerifyConnection = func(state tls.ConnectionState) error {
		answered = true
		_ = s.socket.SetReadDeadline(time.Time{})
		// A session is cached under its host's name, and only after this check has passed.
		if t.cfg.TLS.InsecureSkipVerify || state.DidResume {
			return nil
		}
		if err := t.cfg.Verify(ctx, s.socket.dialled, host, state.PeerCertificates); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	secured := tls.Client(s.Conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return answered, err
	}
	s.Conn = secured
	s.protocol = secured.ConnectionState().NegotiatedProtocol
	return true, nil
}
