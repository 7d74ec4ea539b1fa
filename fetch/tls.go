package fetch

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
)

// cipherSuites are Go's defaults for TLS 1.2, and the suites with RSA key exchange that
// Chromium offers too. crypto/tls ranks those last.
func cipherSuites() []uint16 {
	ids := []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
	}
	for _, suite := range tls.CipherSuites() {
		ids = append(ids, suite.ID)
	}
	return ids
}

func tlsConfig(cfg Config) (*tls.Config, error) {
	config := &tls.Config{
		InsecureSkipVerify: cfg.Insecure,
		CipherSuites:       cipherSuites(),
		Renegotiation:      tls.RenegotiateFreelyAsClient, // the certificate must stay the same
		ClientSessionCache: tls.NewLRUClientSessionCache(spareConnections),
	}
	if cfg.Insecure {
		config.MinVersion = tls.VersionTLS10
		for _, suite := range tls.InsecureCipherSuites() {
			if !slices.Contains(config.CipherSuites, suite.ID) {
				config.CipherSuites = append(config.CipherSuites, suite.ID)
			}
		}
	}
	if len(cfg.CACerts) == 0 {
		return config, nil
	}
	if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
		config.RootCAs = x509.NewCertPool()
	}
	for _, path := range cfg.CACerts {
		file, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading the CA certificate: %w", err)
		}
		if cert, err := x509.ParseCertificate(file); err == nil {
			config.RootCAs.AddCert(cert)
		} else if !config.RootCAs.AppendCertsFromPEM(file) {
			return nil, fmt.Errorf("%s holds no certificate in PEM or DER form", path)
		}
	}
	return config, nil
}
