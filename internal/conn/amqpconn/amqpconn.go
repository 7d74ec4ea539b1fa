// Package amqpconn reads amqp:// and amqps:// addresses and connects to their
// broker, for all that use RabbitMQ. The options are those of RabbitMQ's URIs.
package amqpconn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/conn/address"
)

// Broker is what an address says.
type Broker struct {
	hosts     []string
	vhost     string
	login     amqp.Authentication
	tls       *tls.Config // nil for amqp://
	heartbeat time.Duration
	timeout   time.Duration // for connecting to one host
}

// Schemes returns the schemes of the addresses that New takes.
func Schemes() []string { return []string{"amqp", "amqps"} }

// New returns the broker at an address. It reports any fault in the options, so
// the caller reads its own first.
func New(a address.Address, o *address.Options) (*Broker, error) {
	b := &Broker{
		hosts: a.HostPorts("5672"), vhost: cmp.Or(a.Name(), "/"),
		heartbeat: time.Duration(o.Count("heartbeat", 10)) * time.Second,
		timeout:   time.Duration(o.Count("connection_timeout", 30_000)) * time.Millisecond,
	}
	if a.Scheme == "amqps" {
		b.hosts = a.HostPorts("5671")
	}
	user, password := "guest", "guest"
	if a.User != nil {
		user = a.User.Username()
		password, _ = a.User.Password()
	}
	switch o.Choice("auth_mechanism", "plain", "amqplain", "external") {
	case "external":
		b.login = &amqp.ExternalAuth{}
	case "amqplain":
		b.login = &amqp.AMQPlainAuth{Username: user, Password: password}
	default:
		b.login = &amqp.PlainAuth{Username: user, Password: password}
	}
	files := address.TLS{
		CA: o.Text("cacertfile"), Cert: o.Text("certfile"), Key: o.Text("keyfile"), ServerName: o.Text("server_name_indication"),
		SkipVerify: o.Choice("verify", "verify_peer", "verify_none") == "verify_none",
	}
	err := o.Err()
	if err == nil {
		b.tls, err = files.Config(a.Scheme == "amqps")
	}
	return b, err
}

// Conn is a connection that can be cut. The client's own calls take no context,
// or do not heed it while they wait for the network.
type Conn struct {
	*amqp.Connection
	socket  net.Conn
	blocked atomic.Pointer[string]
}

// Connect connects to the first of the hosts that answers.
func (b *Broker) Connect(ctx context.Context) (conn *Conn, err error) {
	for _, host := range b.hosts {
		if conn, err = b.connect(ctx, host); err == nil || !Passing(err) {
			break
		}
	}
	return conn, err
}

func (b *Broker) connect(ctx context.Context, host string) (*Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.timeout, fmt.Errorf("no answer from %s in %v", host, b.timeout))
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return nil, err
	}
	c := &Conn{socket: socket}
	release := c.CutWith(ctx)
	c.Connection, err = b.handshake(ctx, socket, host)
	if !release() {
		return nil, context.Cause(ctx)
	}
	if Code(err) == amqp.FrameError && b.tls == nil {
		err = fmt.Errorf("%s does not answer in AMQP; if its port is for TLS, write amqps://: %w", host, err)
	}
	if err != nil {
		c.Cut()
		return nil, err
	}
	go c.watch(c.NotifyBlocked(make(chan amqp.Blocking, 1)))
	return c, nil
}

func (b *Broker) handshake(ctx context.Context, socket net.Conn, host string) (*amqp.Connection, error) {
	if b.tls != nil {
		config := b.tls.Clone()
		if config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(host)
		}
		secured := tls.Client(socket, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		socket = secured
	}
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName("trawl/" + trawl.Version)
	return amqp.Open(socket, amqp.Config{
		SASL: []amqp.Authentication{b.login}, Vhost: b.vhost, Heartbeat: b.heartbeat, Locale: "en_US", Properties: properties,
	})
}

func (c *Conn) watch(changes <-chan amqp.Blocking) {
	for change := range changes {
		if !change.Active {
			change.Reason = ""
		}
		c.blocked.Store(&change.Reason)
	}
}

// Blocked returns why the broker has stopped reading from the connection, such
// as "low on memory", or "".
func (c *Conn) Blocked() string {
	if reason := c.blocked.Load(); reason != nil {
		return *reason
	}
	return ""
}

// Cut ends the connection at once, and with it every call that waits on it.
func (c *Conn) Cut() { _ = c.socket.Close() }

// CutWith cuts the connection when ctx ends, unless release is called before,
// which it then reports.
func (c *Conn) CutWith(ctx context.Context) (release func() bool) {
	return context.AfterFunc(ctx, c.Cut)
}

// Close takes leave of the broker, and waits a second at most for its answer.
func (c *Conn) Close() {
	defer time.AfterFunc(time.Second, c.Cut).Stop()
	_ = c.Connection.Close() // nothing is pending on it
	c.Cut()
}

// Passing reports whether an error may go away by itself. Only the broker's
// refusal of a user, a virtual host or a request is taken as final.
func Passing(err error) bool {
	switch Code(err) {
	case amqp.AccessRefused, amqp.NotAllowed, amqp.PreconditionFailed, amqp.ResourceLocked:
		return false
	}
	return true
}

// Code returns the AMQP reply code behind an error, or 0.
func Code(err error) int {
	if e, ok := errors.AsType[*amqp.Error](err); ok {
		return e.Code
	}
	return 0
}

// EnsureQueue makes a durable queue of a type ("" for the broker's default) if
// there is none of the name. One that exists is left as its owner declared it.
func (c *Conn) EnsureQueue(name, queueType string) (made bool, err error) {
	err = c.WithChannel(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclarePassive(name, true, false, false, false, nil)
		return err
	})
	if Code(err) != amqp.NotFound {
		return false, err
	}
	arguments := amqp.Table{}
	if queueType != "" {
		arguments[amqp.QueueTypeArg] = queueType
	}
	err = c.WithChannel(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(name, true, false, false, false, arguments)
		return err
	})
	return err == nil, err
}

// WithChannel calls f with a channel of its own, since a refusal closes one. If
// that happens, it returns the broker's reason.
func (c *Conn) WithChannel(f func(*amqp.Channel) error) error {
	ch, err := c.Channel()
	if err != nil {
		return err
	}
	defer ch.Close()
	closed := ch.NotifyClose(make(chan *amqp.Error, 1))
	if err = f(ch); err != nil && ch.IsClosed() {
		if reason := <-closed; reason != nil {
			return reason
		}
	}
	return err
}
