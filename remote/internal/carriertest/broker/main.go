// Broker runs one of the tests' brokers for bench/carriers, which is in another
// module. It prints the broker's URL, and ends it when standard input closes.
//
//	broker redis|rabbitmq|kafka
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
)

func main() {
	brokers := map[string]func(*testing.B) string{
		"redis":    func(b *testing.B) string { return testserver.Redis(b, "appendonly no").URL() },
		"rabbitmq": func(b *testing.B) string { return "amqp://" + testserver.RabbitMQ(b).Addr },
		"kafka":    func(b *testing.B) string { return "kafka://" + testserver.Kafka(b).Addr },
	}
	if len(os.Args) != 2 || brokers[os.Args[1]] == nil {
		log.Fatal("give redis, rabbitmq or kafka")
	}
	start, stdout := brokers[os.Args[1]], os.Stdout
	serve := func(b *testing.B) {
		b.Setenv("TEST_SERVERS", "1")
		fmt.Fprintln(stdout, start(b))
		_, _ = io.Copy(io.Discard, os.Stdin) // an error is an end too
	}
	// The servers are made to last as long as a benchmark does.
	os.Args, os.Stdout = []string{os.Args[0], "-test.bench=.", "-test.benchtime=1x"}, os.Stderr
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, nil, []testing.InternalBenchmark{{Name: "broker", F: serve}}, nil)
}
