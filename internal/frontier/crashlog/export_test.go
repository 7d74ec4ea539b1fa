package crashlog

import (
	"context"

	"github.com/trawl/trawl/internal/frontier"
)

// Parse calls parse between Begin and its end.
func (l *Log) Parse(ctx context.Context, key frontier.Key, size int, parse func()) error {
	end, err := l.Begin(ctx, key, size)
	if err != nil {
		return err
	}
	parse()
	end()
	return nil
}
