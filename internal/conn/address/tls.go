package address

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"os"
)

// TLS holds the TLS options of an address, under whatever names its ecosystem
// has for them. The files are PEM.
type TLS struct {
	CA, Cert   string
	Key        string // Cert's file, if empty
	ServerName string
	SkipVerify bool
}

// Config returns the client's configuration, or nil if the address does not
// ask for TLS, in which case it must not have TLS options.
func (t TLS) Config(enabled bool) (*tls.Config, error) {
	if !enabled {
		if t != (TLS{}) {
			return nil, Invalid("it has TLS options, but does not ask for TLS")
		}
		return nil, nil
	}
	config := &tls.Config{ServerName: t.ServerName, InsecureSkipVerify: t.SkipVerify}
	if t.CA != "" {
		pem, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, Invalid("CA certificate: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, Invalid("%s holds no PEM certificate", t.CA)
		}
	}
	if t.Cert != "" || t.Key != "" {
		pair, err := tls.LoadX509KeyPair(cmp.Or(t.Cert, t.Key), cmp.Or(t.Key, t.Cert))
		if err != nil {
			return nil, Invalid("client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
