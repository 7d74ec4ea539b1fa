package redis

import (
	"cmp"
	"regexp"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/internal/conn/redisconn"
)

const maxPartitions = 1024

// settings are the parts of a parsed address.
type settings struct {
	server     *redisconn.Server
	prefix     string
	partitions int // zero if not given
	replicas   int
}

var validPrefix = regexp.MustCompile(`^[A-Za-z0-9._:-]+$`)

func parseAddress(text string) (s settings, err error) {
	a, err := address.Parse(text, redisconn.Schemes()...)
	if err != nil {
		return s, err
	}
	options := a.Options()
	s.prefix = cmp.Or(options.Text("prefix"), "trawl")
	s.partitions, s.replicas = options.Count("partitions", 0), options.Count("replicas", 0)
	s.server, err = redisconn.New(a, options)
	switch {
	case err != nil:
	case s.partitions > maxPartitions:
		err = address.Invalid("there may be at most %d partitions", maxPartitions)
	case !validPrefix.MatchString(s.prefix):
		err = address.Invalid("a prefix is made of A-Z a-z 0-9 . _ : -")
	}
	return s, err
}
