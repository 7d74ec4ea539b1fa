package testserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// The account on the servers that ask for one. The password needs escaping in a URL.
const (
	Account         = "ann"
	AccountPassword = "s3cr3t/p@ss"
	// AccountInURL goes before a host.
	AccountInURL = "ann:s3cr3t%2Fp%40ss@"
)

// Identity is a certificate for 127.0.0.1, good for a server or a client, as the
// paths of PEM files.
type Identity struct {
	CA   string // the authority that signed it
	Pair string // its key and itself
}

// NewIdentity makes an authority and a certificate from it.
func NewIdentity(t testing.TB) Identity {
	t.Helper()
	must := func(der []byte, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		return der
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(nil, err)
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: Account}, NotBefore: from, NotAfter: until, IPAddresses: []net.IP{{127, 0, 0, 1}},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	block := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	signed := func(c *x509.Certificate) string {
		return block("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, c, ca, key.Public(), key)))
	}
	dir := Dir(t)
	return Identity{
		CA:   putFile(t, dir, "ca.pem", signed(ca)),
		Pair: putFile(t, dir, "pair.pem", block("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))+signed(leaf)),
	}
}

// putFile writes a file that an unprivileged server may read, and returns its path.
func putFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
