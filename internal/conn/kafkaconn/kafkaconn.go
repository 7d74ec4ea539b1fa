// Package kafkaconn reads kafka:// addresses and connects to their brokers, for
// all that use Kafka. The options have the names that librdkafka gives them.
package kafkaconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/lib/lazy"
)

var topicName = lazy.Regexp(`^[A-Za-z0-9._-]{1,249}$`)

// Cluster is what an address says.
type Cluster struct {
	Topic string
	// Timeout bounds a wait for the brokers.
	Timeout time.Duration

	options []kgo.Opt
}

// Parse reads kafka://user:password@host:port,host:port/topic?options.
func Parse(text string) (*Cluster, error) {
	a, err := address.Parse(text, "kafka")
	if err != nil {
		return nil, err
	}
	return New(a, a.Options())
}

// New returns the cluster at an address. It reports any fault in the options, so
// the caller reads its own first.
func New(a address.Address, o *address.Options) (*Cluster, error) {
	c := &Cluster{Topic: a.Name(), Timeout: time.Duration(o.Count(spelling(o, "delivery.timeout.ms", "message.timeout.ms"), 30_000)) * time.Millisecond}
	codec := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[cmp.Or(o.Choice(spelling(o, "compression.type", "compression.codec"), "none", "gzip", "snappy", "lz4", "zstd"), "snappy")]
	clientID := cmp.Or(o.Text("client.id"), "trawl")
	config, mechanism, err := security(a, o)
	if err != nil {
		return nil, err
	}
	if !topicName().MatchString(c.Topic) || c.Topic == "." || c.Topic == ".." {
		return nil, address.Invalid("name a topic, as in kafka://HOST/TOPIC, with up to 249 letters, digits and . _ -")
	}
	c.options = []kgo.Opt{
		kgo.SeedBrokers(a.HostPorts("9092")...), kgo.ClientID(clientID), kgo.DialTLSConfig(config),
		kgo.ProducerBatchCompression(codec), kgo.MetadataMinAge(250 * time.Millisecond), kgo.DisableClientMetrics(),
		// Without these a produce is retried for ever, unseen and deaf to its context.
		kgo.RecordRetries(5), kgo.AllowIdempotentProduceCancellation(), kgo.RequestRetries(2),
	}
	if mechanism != nil {
		c.options = append(c.options, kgo.SASL(mechanism))
	}
	return c, nil
}

// spelling returns which of librdkafka's two names for an option was given.
func spelling(o *address.Options, name, alias string) string {
	if o.Has(alias) && !o.Has(name) {
		return alias
	}
	return name
}

// security reads the last of the options, and reports any fault in them.
func security(a address.Address, o *address.Options) (*tls.Config, sasl.Mechanism, error) {
	protocol := o.Choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	mechanism := o.Choice(spelling(o, "sasl.mechanism", "sasl.mechanisms"), "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
	password, _ := a.User.Password()
	user, password := cmp.Or(o.Text("sasl.username"), a.User.Username()), cmp.Or(o.Text("sasl.password"), password)
	files := address.TLS{
		CA: o.Text("ssl.ca.location"), Cert: o.Text("ssl.certificate.location"), Key: o.Text("ssl.key.location"),
		SkipVerify: o.Off("enable.ssl.certificate.verification"),
	}
	if err := o.Err(); err != nil {
		return nil, nil, err
	}
	config, err := files.Config(strings.HasSuffix(protocol, "SSL") || protocol == "" && files != address.TLS{})
	useSASL := strings.HasPrefix(protocol, "SASL")
	switch {
	case err != nil:
		return nil, nil, err
	case !useSASL && user+password+mechanism == "":
		return config, nil, nil
	case !useSASL && protocol != "":
		return nil, nil, address.Invalid("a user and password need security.protocol=SASL_%s", protocol)
	case user == "" || password == "":
		return nil, nil, address.Invalid("SASL needs a user and a password, as in kafka://USER:PASSWORD@HOST/TOPIC")
	case mechanism == "SCRAM-SHA-256":
		return config, scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case mechanism == "SCRAM-SHA-512":
		return config, scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
	return config, plain.Auth{User: user, Pass: password}.AsMechanism(), nil
}

// Connect returns a client that a broker has answered and let in.
func (c *Cluster) Connect(ctx context.Context, more ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(append(more[:len(more):len(more)], c.options...)...)
	if err != nil {
		return nil, address.Invalid("%w", err)
	}
	ctx, cancel := c.Limit(ctx)
	defer cancel()
	// The client's handshake with a silent broker does not heed the context.
	stop := context.AfterFunc(ctx, client.Close)
	err = client.Ping(ctx)
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if errors.Is(err, kerr.IllegalSaslState) {
		err = fmt.Errorf("the broker takes no user and password on this port: %w", err)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// Limit returns a context that ends after the cluster's Timeout.
func (c *Cluster) Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("no answer in %v", c.Timeout))
}
