package incremental

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"

	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/cache"
)

// The pages of a host have the same menus, so most of a memo repeats an earlier one. A memo
// is therefore deflated with an earlier memo of its host as the dictionary. Each dictionary
// is a value of the run, under a hash of its content.
//
// A stored memo is a zero byte, the dictionary's ID (8, all zero for none) and the deflated
// text. A stored dictionary has the same form. trawl 0.1.0 used Snappy, whose first byte is
// not zero.

const (
	// firstDictionary is the page of a host that gives its first dictionary. A host with
	// fewer pages would not repay the space.
	firstDictionary = 8
	// dictionaryPages is how many pages use a dictionary. The next one follows the crawl
	// into other sections of the site.
	dictionaryPages = 256
	maxDictionary   = 32 << 10 // the window of DEFLATE
	// dictionaryMemory is the size of each cache of dictionaries, in bytes.
	dictionaryMemory = 8 << 20
	deflateLevel     = 7
)

type dictionaryID [8]byte

const headerSize = 1 + len(dictionaryID{})

func (id dictionaryID) valueKey() string { return "dictionary:" + hex.EncodeToString(id[:]) }

var errNoDictionary = errors.New("the store has lost the memo's dictionary")

// compressor compresses the memos of one run.
type compressor struct {
	// save stores a value with the run, by the time that the next page is committed.
	save    func(key string, value []byte)
	writers sync.Pool

	mu    sync.Mutex
	hosts *cache.Map[hostState]
}

type hostState struct {
	pages      int
	id         dictionaryID
	dictionary []byte
}

func newCompressor(save func(key string, value []byte)) *compressor {
	return &compressor{save: save, hosts: cache.New[hostState](dictionaryMemory)}
}

func (c *compressor) compress(host string, text []byte) []byte {
	state := c.countPage(host, text)
	return c.deflate(state.id, state.dictionary, text)
}

// countPage returns the state of a page's host. If a dictionary is due, it makes one of text.
func (c *compressor) countPage(host string, text []byte) hostState {
	c.mu.Lock()
	defer c.mu.Unlock()
	state, _ := c.hosts.Get(host)
	state.pages++
	if state.pages%dictionaryPages == firstDictionary {
		state.dictionary = bytes.Clone(text[max(0, len(text)-maxDictionary):])
		hash := frontier.NewKey(string(state.dictionary))
		state.id = dictionaryID(hash[:])
		c.save(state.id.valueKey(), c.deflate(dictionaryID{}, nil, state.dictionary))
	}
	c.hosts.Put(strings.Clone(host), state, 100+len(host)+len(state.dictionary))
	return state
}

func (c *compressor) deflate(id dictionaryID, dictionary, text []byte) []byte {
	w, ok := c.writers.Get().(*flate.Writer)
	if !ok {
		w, _ = flate.NewWriter(nil, deflateLevel) // the level is valid
	}
	defer c.writers.Put(w)
	packed := bytes.NewBuffer(append([]byte{0}, id[:]...))
	w.ResetDict(packed, dictionary)
	_, _ = w.Write(text) // a buffer takes everything
	_ = w.Close()
	return packed.Bytes()
}

// decompressor reads the memos of one run.
type decompressor struct {
	get     func(ctx context.Context, key string) ([]byte, error)
	readers sync.Pool

	mu           sync.Mutex
	dictionaries *cache.Map[[]byte]
}

func newDecompressor(get func(ctx context.Context, key string) ([]byte, error)) *decompressor {
	return &decompressor{get: get, dictionaries: cache.New[[]byte](dictionaryMemory)}
}

func (d *decompressor) decompress(ctx context.Context, packed []byte) ([]byte, error) {
	if len(packed) < headerSize || packed[0] != 0 {
		return snappy.Decode(nil, packed)
	}
	dictionary, err := d.dictionary(ctx, dictionaryID(packed[1:]))
	if err != nil {
		return nil, err
	}
	return d.inflate(dictionary, packed[headerSize:])
}

func (d *decompressor) dictionary(ctx context.Context, id dictionaryID) ([]byte, error) {
	if id == (dictionaryID{}) {
		return nil, nil
	}
	key := id.valueKey()
	d.mu.Lock()
	dictionary, ok := d.dictionaries.Get(key)
	d.mu.Unlock()
	if ok {
		return dictionary, nil
	}
	packed, err := d.get(ctx, key)
	if err != nil {
		return nil, err
	}
	if len(packed) < headerSize {
		return nil, errNoDictionary
	}
	dictionary, err = d.inflate(nil, packed[headerSize:])
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dictionaries.Put(key, dictionary, 100+cap(dictionary))
	return dictionary, nil
}

type inflater interface {
	io.Reader
	flate.Resetter
}

func (d *decompressor) inflate(dictionary, deflated []byte) ([]byte, error) {
	r, ok := d.readers.Get().(inflater)
	if !ok {
		r = flate.NewReader(nil).(inflater)
	}
	defer d.readers.Put(r)
	if err := r.Reset(bytes.NewReader(deflated), dictionary); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	_, err := io.Copy(&text, r)
	return text.Bytes(), err
}
