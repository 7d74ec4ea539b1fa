package certs

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
)

// parse returns the certificates in a file: DER or PKCS #7, each perhaps in PEM.
func parse(content []byte) []*x509.Certificate {
	certs := parseDER(content)
	if len(certs) > 0 {
		return certs
	}
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		certs = append(certs, parseDER(block.Bytes)...)
	}
	return certs
}

// bundle is the start of a PKCS #7 SignedData message (RFC 5652, 5.1).
type bundle struct {
	Type   asn1.ObjectIdentifier
	Signed struct {
		Version          int
		DigestAlgorithms asn1.RawValue
		Content          asn1.RawValue
		Certificates     asn1.RawValue `asn1:"tag:0"`
	} `asn1:"explicit,tag:0"`
}

func parseDER(der []byte) []*x509.Certificate {
	var b bundle
	if _, err := asn1.Unmarshal(der, &b); err == nil {
		der = b.Signed.Certificates.Bytes
	}
	certs, _ := x509.ParseCertificates(der) // the caller reports a file that has none
	return certs
}
