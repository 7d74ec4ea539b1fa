package spider

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/limits/parsing"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/dom"
)

// valueOverhead is what a value counts for besides its text, so that empty ones add up too.
const valueOverhead = 4

// maxDecodedBytes is how much JSON text from elements a page keeps decoded.
const maxDecodedBytes = 4 << 20

// makeRoomForJSON forgets the JSON of earlier elements if there is much of it.
func (p *page) makeRoomForJSON(size int) {
	if p.decodedBytes > maxDecodedBytes {
		maps.DeleteFunc(p.decoded, func(n dom.Node, _ any) bool { return n != dom.Node{} })
		p.decodedBytes = 0
	}
	p.decodedBytes += size
}

// limited calls read, which is stopped if ctx ends or the page passes a limit.
func (p *page) limited(ctx context.Context, read func() error) error {
	err := work.Run(ctx, work.Options{}, func(ctx context.Context) error {
		p.work, p.reasons = work.From(ctx), coverage.ReasonsIn(ctx)
		var err error
		if stopped := p.work.Do(func() { err = read() }); stopped != nil {
			return stopped
		}
		return err
	})
	return parsing.PageError(err)
}

// enforce stops the parser if err, from a check of a limit, is not nil.
func (p *page) enforce(err error) {
	if err == nil {
		return
	}
	if p.err == nil {
		p.err = err
	}
	p.work.Fail(err)
	p.work.Check()
}

// startRow begins the values of the next item or request. The output counts earlier ones.
func (p *page) startRow() {
	p.work.Check()
	p.pendingBytes, p.pendingObjects = 0, 0
}

func (p *page) addBytes(n int) {
	p.pendingBytes += n
	p.enforce(p.limits.CheckBytes(p.pendingBytes))
}

// addValue counts a value of the current row. A record's fields were counted when read.
func (p *page) addValue(value any) {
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
			p.addValue(element)
		}
	case map[string]any:
		p.pendingObjects++
		p.enforce(p.limits.CheckObjects(p.pendingObjects))
		for name, member := range value {
			size += len(name)
			p.addValue(member)
		}
	}
	p.addBytes(size)
}
