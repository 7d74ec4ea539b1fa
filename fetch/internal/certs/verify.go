// Package certs verifies a server's certificates. Like a browser, it downloads an
// intermediate certificate that the server left out, from the address in the Authority
// Information Access extension (RFC 5280, 4.2.2.1). What it downloads is never trusted:
// the chain must still end at one of the roots.
package certs

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/trawl/trawl/internal/lib/cache"
)

const (
	// MaxSize bounds a downloaded file.
	MaxSize = 64 << 10
	// maxDownloads and timeout bound the work for one chain.
	maxDownloads = 5
	timeout      = 15 * time.Second

	cacheLife = time.Hour
	cacheSize = 2 << 20
)

// Download returns the file at an http URL.
type Download func(ctx context.Context, url string) ([]byte, error)

// Verifier checks chains, and caches the intermediates that it downloads.
type Verifier struct {
	roots       *x509.CertPool
	downloading singleflight.Group

	mu    sync.Mutex
	files *cache.Map[file] // by URL
}

type file struct {
	certs []*x509.Certificate
	until time.Time
}

// NewVerifier returns a verifier that trusts roots, or the system's if that is nil.
func NewVerifier(roots *x509.CertPool) *Verifier {
	return &Verifier{roots: roots, files: cache.New[file](cacheSize)}
}

// Verify checks that the certificates that a server sent, leaf first, are valid for host.
// If a download failed, the error wraps that failure too.
func (v *Verifier) Verify(ctx context.Context, host string, sent []*x509.Certificate, download Download) error {
	if host == "" || len(sent) == 0 {
		return errors.New("there is no host name or no certificate to verify")
	}
	options := x509.VerifyOptions{DNSName: host, Roots: v.roots, Intermediates: x509.NewCertPool()}
	for _, cert := range sent[1:] {
		options.Intermediates.AddCert(cert)
	}
	_, err := sent[0].Verify(options)
	if !lacksIssuer(err) {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var downloadErr error
	urls := addIssuerURLs(nil, sent)
	for i := 0; i < min(len(urls), maxDownloads) && lacksIssuer(err) && ctx.Err() == nil; i++ {
		issuers, failure := v.load(ctx, urls[i], download)
		if failure != nil {
			downloadErr = fmt.Errorf("downloading its issuer from %.200q: %w", urls[i], failure)
			continue
		}
		for _, cert := range issuers {
			options.Intermediates.AddCert(cert)
		}
		urls = addIssuerURLs(urls, issuers)
		_, err = sent[0].Verify(options)
	}
	if err != nil && downloadErr != nil {
		return fmt.Errorf("%w; %w", err, downloadErr)
	}
	return err
}

func lacksIssuer(err error) bool {
	_, ok := errors.AsType[x509.UnknownAuthorityError](err)
	return ok
}

// addIssuerURLs takes http URLs only, as browsers do: https would need another chain.
func addIssuerURLs(urls []string, certs []*x509.Certificate) []string {
	for _, cert := range certs {
		for _, url := range cert.IssuingCertificateURL {
			if len(urls) < maxDownloads && strings.HasPrefix(strings.ToLower(url), "http://") && !slices.Contains(urls, url) {
				urls = append(urls, url)
			}
		}
	}
	return urls
}

// load downloads a file once for all the handshakes that need it together.
func (v *Verifier) load(ctx context.Context, url string, download Download) ([]*x509.Certificate, error) {
	result := v.downloading.DoChan(url, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		return v.cached(ctx, url, download)
	})
	select {
	case r := <-result:
		return r.Val.([]*x509.Certificate), r.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (v *Verifier) cached(ctx context.Context, url string, download Download) ([]*x509.Certificate, error) {
	v.mu.Lock()
	known, _ := v.files.Get(url)
	v.mu.Unlock()
	if time.Now().Before(known.until) {
		return known.certs, nil
	}
	content, err := download(ctx, url)
	if err != nil {
		return nil, err
	}
	certs := parse(content)
	if len(certs) == 0 {
		return nil, errors.New("it holds no certificate in DER, PEM or PKCS #7 form")
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.files.Put(url, file{certs: certs, until: time.Now().Add(cacheLife)}, len(url)+len(content))
	return certs, nil
}
