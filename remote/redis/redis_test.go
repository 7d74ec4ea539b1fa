package redis

import (
	"testing"

	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/remote/internal/carriertest"
)

func TestMain(m *testing.M) { carriertest.Main(m, carriertest.Broker(open, "")) }

func TestRedis(t *testing.T) {
	server := testserver.Redis(t, "appendonly no") // as it comes, so a restart loses all
	c := carriertest.Broker(open, server.URL()+"?prefix=PREFIX")
	c.Restart = func(t *testing.T) { server.Kill(); server.Start(t) }
	carriertest.Run(t, c)
}
