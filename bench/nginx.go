//go:build unix

package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"
)

func (b *bench) accessLog() string { return filepath.Join(b.Dir, "access.log") }

func (b *bench) servePlain(root string) (j job, err error) {
	j.site, err = b.NginxWith("http", root, fmt.Sprintf("access_log %s answers;", b.accessLog()))
	return j, err
}

// serveSecure serves pages that were compressed beforehand, so that nginx leaves
// the cores to the crawler. A client that asks for no gzip gets no page.
func (b *bench) serveSecure(root string) (j job, err error) {
	dir, err := os.MkdirTemp(b.Dir, "secure-")
	if err != nil {
		return j, err
	}
	compressed, key := filepath.Join(dir, "site"), filepath.Join(dir, "key.pem")
	j.cert = filepath.Join(dir, "cert.pem")
	if err := errors.Join(compress(root, compressed), certify(j.cert, key)); err != nil {
		return j, err
	}
	j.site, err = b.NginxWith("https", compressed, fmt.Sprintf(
		"access_log %s answers; charset utf-8; gzip_static on; ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate %s; ssl_certificate_key %s;",
		b.accessLog(), j.cert, key))
	return j, err
}

// compress mirrors a folder, with NAME.gz for each page and a link for all else.
func compress(from, to string) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o755)
		case !isPage(name):
			return os.Symlink(source, target)
		}
		page, err := os.ReadFile(source)
		packed.Reset()
		packer.Reset(&packed)
		_, errWrite := packer.Write(page)
		return errors.Join(err, errWrite, packer.Close(), os.WriteFile(target+".gz", packed.Bytes(), 0o644))
	})
}

// certify writes a self-signed certificate for 127.0.0.1, and its key. It is not marked
// as an authority's, since rustls refuses such a certificate from a server.
func certify(certPath, keyPath string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "bench"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	cert, errCert := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	secret, errKey := x509.MarshalPKCS8PrivateKey(key)
	return errors.Join(errCert, errKey,
		os.WriteFile(certPath, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o644),
		os.WriteFile(keyPath, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
}
