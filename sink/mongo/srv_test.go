package mongo_test

import (
	"net"
	"strconv"
	"testing"

	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/dns"

	"github.com/trawl/trawl/internal/testing/sinktest"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/sink/internal/outbox/outboxtest"
)

// srv answers the driver's look-ups itself. A record must lie in the domain that
// was asked for, and to the driver 127.0.0.1 lies in that of cluster.0.0.1.
func (s server) srv(t *testing.T) {
	port, err := strconv.ParseUint(testserver.Port(s.Addr), 10, 16)
	check(t, err)
	system := *dns.DefaultResolver
	t.Cleanup(func() { *dns.DefaultResolver = system })
	dns.DefaultResolver.LookupTXT = func(string) ([]string, error) { return []string{"authSource=admin"}, nil }
	dns.DefaultResolver.LookupSRV = func(_, _, name string) (string, []*net.SRV, error) {
		if name != "cluster.0.0.1" {
			return "", nil, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
		}
		return "", []*net.SRV{{Target: "127.0.0.1.", Port: uint16(port)}}, nil
	}
	base := "mongodb+srv://" + testserver.AccountInURL
	sink := outboxtest.Open(t, open, base+"cluster.0.0.1/srv?tlsCAFile="+s.CA+"&tlsCertificateKeyFile="+s.Pair)
	outboxtest.Deliver(t, sink, sinktest.Items(0, 3), nil)
	outboxtest.Count(t, s.read(t, "srv"), 3)
	outboxtest.Unusable(t, open, map[string]string{base + "other.0.0.1/srv": "no such host"})
}
