package testserver

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// KafkaBroker is a cluster of one node. At Addr anyone may do anything. At TLSAddr,
// [Account] signs in by SASL PLAIN or SCRAM, and is subject to any ACLs.
type KafkaBroker struct {
	*Process
	Identity
	TLSAddr string
}

// Kafka starts a broker whose new topics have three partitions. Settings, such as
// "num.partitions=1", override its configuration.
func Kafka(t testing.TB, settings ...string) *KafkaBroker {
	t.Helper()
	libs := filepath.Dir(Find(t, filepath.Join(ToolsDir(), "kafka/libs/kafka_*.jar")))
	java := slices.Concat([]string{Find(t, "java"), "-Xmx384m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", libs + "/*"}, quickJava(t))
	dir, addr := Dir(t), FreeAddr(t)
	k := &KafkaBroker{Identity: NewIdentity(t), TLSAddr: FreeAddr(t)}
	config := fmt.Sprintf(`process.roles=broker,controller
node.id=1
log.dirs=%[1]s/data
listeners=OPEN://%[2]s,SECURE://%[3]s,CONTROLLER://%[4]s
listener.security.protocol.map=OPEN:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT
inter.broker.listener.name=OPEN
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[4]s
ssl.keystore.type=PEM
ssl.keystore.location=%[5]s
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[6]s="%[7]s";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
auto.create.topics.enable=false
num.partitions=3
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=4194304
# After a crash the broker may not return until its old session has run out.
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=9000
`, dir, addr, k.TLSAddr, FreeAddr(t), k.Pair, Account, AccountPassword)
	for _, setting := range settings {
		config += setting + "\n"
	}
	path := putFile(t, dir, "server.properties", config)
	format := slices.Concat(java, []string{"kafka.tools.StorageTool", "format", "-t", "dHJhd2wtdGVzdC1rYWZrYQ", "-c", path})
	for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
		format = append(format, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, Account, AccountPassword))
	}
	(&Process{Command: format}).Run(t)
	k.Process = &Process{Command: append(java, "kafka.Kafka", path), Addr: addr, Ready: func() error { return kafkaReady(addr) }}
	k.Start(t)
	return k
}

func kafkaReady(addr string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err == nil && len(metadata.Brokers) == 0 {
		return errors.New("the broker is still fenced")
	}
	return err
}
