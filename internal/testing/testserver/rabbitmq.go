package testserver

import (
	"fmt"
	"strings"
	"testing"
)

// RabbitBroker is a RabbitMQ node, with AMQP at Addr and AMQP over TLS at TLSAddr.
// The users guest and [Account] may do anything in the virtual host "/". In the
// virtual host "readonly", Account may declare and read but not publish.
type RabbitBroker struct {
	*Process
	Identity
	TLSAddr string
}

// RabbitMQ starts a broker that takes messages of up to 16 MiB, as 4.0 and later
// do. Settings are more lines of its rabbitmq.conf.
func RabbitMQ(t testing.TB, settings ...string) *RabbitBroker {
	t.Helper()
	server, epmd := Find(t, "/usr/lib/rabbitmq/bin/rabbitmq-server"), Find(t, "epmd")
	dir, addr, epmdAddr := Dir(t), FreeAddr(t), FreeAddr(t)
	r := &RabbitBroker{Identity: NewIdentity(t), TLSAddr: FreeAddr(t)}

	// Left to itself, Erlang starts a port mapper that outlives it.
	(&Process{Command: []string{epmd, "-port", Port(epmdAddr), "-address", "127.0.0.1"}, Addr: epmdAddr, Unprivileged: true}).Start(t)
	definitions := putFile(t, dir, "definitions.json", fmt.Sprintf(`{
		"vhosts": [{"name": "/"}, {"name": "readonly"}],
		"users": [{"name": "guest", "password": "guest", "tags": ""}, {"name": %[1]q, "password": %[2]q, "tags": ""}],
		"permissions": [
			{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
			{"user": %[1]q, "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
			{"user": %[1]q, "vhost": "readonly", "configure": ".*", "write": "^$", "read": ".*"}]}`, Account, AccountPassword))
	config := putFile(t, dir, "rabbitmq.conf", fmt.Sprintf(`listeners.tcp.1 = %s
listeners.ssl.1 = %s
ssl_options.cacertfile = %s
ssl_options.certfile = %[4]s
ssl_options.keyfile = %[4]s
load_definitions = %s
max_message_size = 16777216
%s
`, addr, r.TLSAddr, r.CA, r.Pair, definitions, strings.Join(settings, "\n")))
	r.Process = &Process{Command: []string{server}, Addr: addr, Unprivileged: true, Env: []string{
		"HOME=" + dir, "ERL_EPMD_PORT=" + Port(epmdAddr), "ERL_EPMD_ADDRESS=127.0.0.1",
		"RABBITMQ_NODENAME=t@localhost", "RABBITMQ_DIST_PORT=" + Port(FreeAddr(t)), "RABBITMQ_CONFIG_FILE=" + config,
		"RABBITMQ_MNESIA_BASE=" + dir + "/data", "RABBITMQ_LOG_BASE=" + dir, "RABBITMQ_LOGS=-",
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + dir + "/plugins",
		// Erlang's schedulers spin while they wait, which starves them on a busy machine.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
	}}
	// The listener for TLS is the last to open.
	r.Ready = (&Process{Addr: r.TLSAddr}).probe
	r.Start(t)
	return r
}
