//go:debug x509negativeserial=1

package fetch

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch/internal/certs"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type identity struct {
	cert *x509.Certificate
	key  crypto.Signer
}

// issue makes a CA's certificate that is also valid for the test sites. It is
// self-signed if issuer is nil.
func issue(issuer *identity, issuerURL string, changes ...func(*identity)) *identity {
	id := &identity{key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), cert: &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"site.test"}, IssuingCertificateURL: strings.Fields(issuerURL),
	}}
	for _, change := range changes {
		change(id)
	}
	issuer = cmp.Or(issuer, id)
	id.cert = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, id.cert, issuer.cert, id.key.Public(), issuer.key))))
	return id
}

func (id *identity) config() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{id.cert.Raw}, PrivateKey: id.key}}}
}

func (id *identity) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.cert.Raw})
}

func (id *identity) pkcs7() []byte {
	tagged := func(content []byte) asn1.RawValue {
		return asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: content}
	}
	emptySet := asn1.RawValue{Tag: asn1.TagSet, IsCompound: true}
	signed := must(asn1.Marshal([]any{1, emptySet, []any{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}}, tagged(id.cert.Raw), emptySet}))
	return must(asn1.Marshal([]any{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2}, tagged(signed)}))
}

func (id *identity) client(t *testing.T, cfg Config) *Client {
	cfg.CACerts = []string{writeFile(t, id.cert.Raw)}
	return newClient(t, cfg)
}

// tlsSite is a server, not yet started, that answers "page" and the request's body.
func tlsSite(t *testing.T, config *tls.Config) *httptest.Server {
	site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "page%s", body)
	}))
	site.TLS, site.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	t.Cleanup(site.Close)
	return site
}

func serveWith(t *testing.T, config *tls.Config) string {
	site := tlsSite(t, config)
	site.StartTLS()
	return site.URL
}

func serveFile(content []byte) http.HandlerFunc {
	return testsite.Body("application/octet-stream", string(content))
}

func TestMissingIntermediates(t *testing.T) {
	files := testsite.Routes{}
	ca := testsite.Serve(t, files)
	root, stranger := issue(nil, ""), issue(nil, "")
	middle := issue(root, "")
	lower := issue(middle, ca.URL+"/der")
	expired := issue(root, "", func(id *identity) { id.cert.NotAfter = time.Now().Add(-time.Hour) })
	notCA := issue(root, "", func(id *identity) { id.cert.IsCA = false })
	maps.Copy(files, testsite.Routes{
		"/der": serveFile(middle.cert.Raw), "/pem": serveFile(middle.pem()), "/p7c": serveFile(middle.pkcs7()),
		"/lower": serveFile(lower.cert.Raw), "/stranger": serveFile(stranger.cert.Raw),
		"/expired": serveFile(expired.cert.Raw), "/notca": serveFile(notCA.cert.Raw),
		"/moved": testsite.Redirect("/der"), "/loop": testsite.Redirect("/loop"), "/busy": testsite.Status(503),
		"/large": serveFile(append(middle.pem(), make([]byte, certs.MaxSize)...)),
	})
	const bad = "bad certificate"
	for _, c := range []struct {
		issuer      *identity
		paths, want string
	}{
		{middle, "/der", "page"}, {middle, "/pem", "page"}, {middle, "/p7c", "page"}, {middle, "/moved", "page"},
		{lower, "/lower", "page"}, {middle, "/none /der", "page"},
		{middle, "", bad}, {middle, "/none", bad}, {middle, "/loop", bad}, {middle, "/large", bad}, {middle, "/1 /2 /3 /4 /5 /der", bad},
		{stranger, "/stranger", bad}, {stranger, "/der", bad}, {expired, "/expired", bad}, {notCA, "/notca", bad},
		{middle, "/busy", bad + ", retry"},
	} {
		leaf := issue(c.issuer, strings.ReplaceAll(c.paths, "/", ca.URL+"/"))
		equal(t, c.paths, get(t, root.client(t, Config{}), serveWith(t, leaf.config())), c.want)
	}

	client, before := root.client(t, Config{}), len(ca.Hits())
	var traced atomic.Int32
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{WroteHeaders: func() { traced.Add(1) }})
	for range 3 {
		url := serveWith(t, issue(middle, ca.URL+"/der").config())
		equal(t, "another site", outcome(client.Fetch(ctx, &trawl.Request{URL: url})), "page")
		equal(t, "under another name", get(t, client, strings.Replace(url, "127.0.0.1", "other.localhost", 1)), bad)
	}
	equal(t, "downloads for three sites", len(ca.Hits())-before, 1)
	equal(t, "requests that the caller's trace saw", traced.Load(), 3)
}

func TestAnIntermediateIsNotFetchedFromAPrivateAddress(t *testing.T) {
	root := issue(nil, "")
	middle := issue(root, "")
	ca := testsite.Serve(t, serveFile(middle.cert.Raw))
	site := strings.TrimPrefix(serveWith(t, issue(middle, ca.URL).config()), "https://")
	c := root.client(t, Config{PublicOnly: true})
	newFakeNet(c, map[string]string{"site.test": "11.0.0.1"})
	c.dialer.socket = func(ctx context.Context, d *net.Dialer, addr string) (net.Conn, error) {
		return dialTCP(ctx, d, strings.Replace(addr, "11.0.0.1:443", site, 1))
	}
	_, err := c.Fetch(t.Context(), &trawl.Request{URL: "https://site.test/"})
	if outcome(nil, err) != "bad certificate" || !strings.Contains(err.Error(), "private address") || len(ca.Hits()) > 0 {
		t.Errorf("got %v, and %d downloads", err, len(ca.Hits()))
	}
}

func TestAnIntermediateIsFetchedThroughTheProxy(t *testing.T) {
	_, tiny := testserver.Tinyproxy(t, "127.0.0.2")
	_, socks := testserver.Microsocks(t, "127.0.0.3")
	root := issue(nil, "")
	middle := issue(root, "")
	ca := testsite.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.RemoteAddr, "127.0.0.1:") {
			_, _ = w.Write(middle.cert.Raw)
		}
	}))
	url := serveWith(t, issue(middle, ca.URL+"/").config())
	for _, proxy := range []string{tiny, socks} {
		equal(t, "page", get(t, root.client(t, Config{Proxies: []string{proxy}}), url), "page")
	}
}

func TestAProxyOverTLS(t *testing.T) {
	id := issue(nil, "")
	proxy := tlsSite(t, id.config())
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, r.RequestURI)
			return
		}
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		far := must(net.Dial("tcp", r.Host))
		defer far.Close()
		fmt.Fprint(near, "HTTP/1.0 200 Connected\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	})
	proxy.StartTLS()
	cfg, url := Config{Proxies: []string{proxy.URL}}, serveWith(t, id.config())
	client := id.client(t, cfg)
	for range 2 {
		equal(t, "http", get(t, client, "http://h.test/a"), "http://h.test/a")
		equal(t, "https", get(t, client, url), "page")
	}
	equal(t, "not trusted", get(t, newClient(t, cfg), url), "proxy failure, blameless")
}

func TestOldServers(t *testing.T) {
	id := issue(nil, "", func(id *identity) { id.key = must(rsa.GenerateKey(rand.Reader, 2048)) })
	suite := func(id uint16) func(*tls.Config) {
		return func(c *tls.Config) { c.MaxVersion, c.CipherSuites = tls.VersionTLS12, []uint16{id} }
	}
	for name, c := range map[string]struct {
		change       func(*tls.Config)
		insecureOnly bool
	}{
		"RSA key exchange, GCM":       {change: suite(tls.TLS_RSA_WITH_AES_128_GCM_SHA256)},
		"RSA key exchange, CBC":       {change: suite(tls.TLS_RSA_WITH_AES_256_CBC_SHA)},
		"asks for a certificate":      {change: func(c *tls.Config) { c.ClientAuth = tls.RequestClientCert }},
		"3DES, which browsers refuse": {change: suite(tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA), insecureOnly: true},
		"TLS 1.0, likewise":           {change: func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS10, tls.VersionTLS10 }, insecureOnly: true},
	} {
		config := id.config()
		c.change(config)
		url := serveWith(t, config)
		equal(t, name, get(t, id.client(t, Config{}), url) == "page", !c.insecureOnly)
		equal(t, name+", insecure", get(t, newClient(t, Config{Insecure: true}), url), "page")
		equal(t, name+", not trusted", get(t, newClient(t, Config{}), url) == "page", false)
	}
}

func TestAServerThatRefusesALargeHello(t *testing.T) {
	id := issue(nil, "")
	for name, refuse := range map[string]func(net.Conn){
		"hangs up":  func(c net.Conn) { _ = c.Close() },
		"is silent": func(c net.Conn) { _, _ = io.Copy(io.Discard, c) },
	} {
		var refusals atomic.Int32
		config := id.config()
		config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if !slices.Contains(hello.SupportedCurves, tls.X25519MLKEM768) {
				return nil, nil
			}
			refusals.Add(1)
			refuse(hello.Conn)
			return nil, errors.New("too large")
		}
		client, url := id.client(t, Config{}), serveWith(t, config)
		for range 2 {
			equal(t, name, get(t, client, url), "page")
			client.closeIdle()
		}
		equal(t, name+", refusals", refusals.Load(), 1)
	}
}

// The setting at the top of this file is the one that the trawl command has.
func TestANegativeSerialNumber(t *testing.T) {
	root := issue(nil, "")
	leaf := issue(root, "", func(id *identity) { id.cert.SerialNumber = big.NewInt(0x7abcdef0) })
	signed := bytes.Replace(leaf.cert.RawTBSCertificate, []byte{2, 4, 0x7a}, []byte{2, 4, 0x8a}, 1) // crypto/x509 issues none
	signature := must(crypto.SignMessage(root.key, rand.Reader, signed, crypto.SHA256))
	algorithm := pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 10045, 4, 3, 2}}
	leaf.cert = must(x509.ParseCertificate(must(asn1.Marshal([]any{
		asn1.RawValue{FullBytes: signed}, algorithm, asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)},
	}))))
	equal(t, "sign", leaf.cert.SerialNumber.Sign(), -1)
	equal(t, "page", get(t, root.client(t, Config{}), serveWith(t, leaf.config())), "page")
}

// Go's server cannot renegotiate. OpenSSL's does when it reads "R" from its input, and
// then asks for a client certificate, as IIS does. It sends all other input to the client.
func TestRenegotiation(t *testing.T) {
	openssl := testserver.Find(t, "openssl")
	id, addr := issue(nil, ""), testserver.FreeAddr(t)
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(id.key))})
	server := exec.CommandContext(t.Context(), openssl, "s_server", "-state", "-tls1_2", "-accept", addr, "-cert", writeFile(t, append(id.pem(), key...)))
	input, output := must(server.StdinPipe()), bufio.NewScanner(must(server.StdoutPipe()))
	server.Stderr = server.Stdout
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // it is killed when the test ends
	await := func(text string) {
		for output.Scan() && !strings.Contains(output.Text(), text) {
			continue
		}
	}
	await("ACCEPT")
	go func() {
		await("GET /")
		fmt.Fprint(input, "R\n")
		await("write finished")
		fmt.Fprint(input, ok200+sized)
	}()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	equal(t, "page", outcome(id.client(t, Config{}).Fetch(ctx, &trawl.Request{URL: "https://" + addr})), "page")
}

func TestHTTP11Required(t *testing.T) {
	id := issue(nil, "")
	for name, refuse := range map[string]func(*http2.Framer, uint32) error{
		"RST_STREAM": func(f *http2.Framer, stream uint32) error {
			return f.WriteRSTStream(stream, http2.ErrCodeHTTP11Required)
		},
		"GOAWAY": func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeHTTP11Required, nil) },
	} {
		var refusals atomic.Int32
		site := tlsSite(t, id.config())
		site.TLS.NextProtos = []string{"h2", "http/1.1"}
		site.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			in := bufio.NewReader(conn)
			_, _ = in.Discard(len(http2.ClientPreface))
			framer := http2.NewFramer(conn, in)
			_ = framer.WriteSettings()
			for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
				if frame.Header().Type == http2.FrameHeaders {
					refusals.Add(1)
					_ = refuse(framer, frame.Header().StreamID)
				}
			}
		}}
		site.StartTLS()
		client := id.client(t, Config{})
		for range 2 {
			equal(t, name, outcome(client.Fetch(t.Context(), &trawl.Request{URL: site.URL, Method: http.MethodPost, Body: []byte("+form")})), "page+form")
			client.closeIdle()
		}
		equal(t, name+", refusals", refusals.Load(), 1)
	}
}
