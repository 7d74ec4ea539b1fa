package spider

import (
	"context"
	"encoding/json"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/limits/parsing"
	"github.com/trawl/trawl/internal/limits/work"
)

// valueOverhead is what a value counts for besides its text, so that empty ones add up too.
const valueOverhead = 4

// limited calls read, which is stopped if ctx ends or the page passes a limit.
func (p *page) limited(ctx context.Context, read func() error) error {
	err := work.Run(ctx, work.Options{}, func(ctx context.Context) error {
		p.work, p.reasons = work.From(ctx), coverage.ReasonsIn(ctx)
		p.limiter.meter = p.work
		var err error
		if stopped := p.work.Do(func() { err = read() }); stopped != nil {
			return stopped
		}
		return err
	})
	return parsing.PageError(err)
}

// A limiter holds what a parser reads from one page within the limits for that page.
type limiter struct {
	work.Limits
	meter *work.Meter
	err   *error // the page's

	pendingBytes   int // of the values read for the current item or request
	pendingObjects int // JSON objects among those values
}

// enforce stops the parser if err, from a check of a limit, is not nil.
func (l *limiter) enforce(err error) {
	if err == nil {
		return
	}
	if *l.err == nil {
		*l.err = err
	}
	l.meter.Fail(err)
	l.meter.Check()
}

// startRow begins the values of the next item or request. The output counts earlier ones.
func (l *limiter) startRow() {
	l.meter.Check()
	l.pendingBytes, l.pendingObjects = 0, 0
}

func (l *limiter) addBytes(n int) {
	l.pendingBytes += n
	l.enforce(l.CheckBytes(l.pendingBytes))
}

// addValue counts a value of the current row. A record's fields were counted when read.
func (l *limiter) addValue(value any) {
	size := valueOverhead
	switch value := value.(type) {
	case string:
		size += len(value)
	case json.Number:
		size += len(value)
	case record:
		for _, e := range value {
			size += len(e.name) + valueOverhead
		}
	case []any:
		for _, element := range value {
			l.addValue(element)
		}
	case map[string]any:
		l.pendingObjects++
		l.enforce(l.CheckObjects(l.pendingObjects))
		for name, member := range value {
			size += len(name)
			l.addValue(member)
		}
	}
	l.addBytes(size)
}

// decode reads JSON text from the page.
func (l *limiter) decode(text string) (any, error) {
	if err := l.CheckJSONValues(text); err != nil {
		l.enforce(err)
		return nil, err
	}
	return decodeJSON(text)
}

// complete returns a value with all of it decoded.
func (l *limiter) complete(value any) any {
	large, ok := value.(*largeJSON)
	if !ok {
		return value
	}
	l.enforce(l.CheckJSONObjects(large.text))
	value, _ = decodeStrictly(large.text) // it is valid
	return value
}
