package redis

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// A page's record has three parts, with big-endian numbers:
//
//	head    state (1), aux (1), depth (4), attempts (4)
//	fixed   priority (8), host, NUL, the length (4) of: parent, URL, request
//	end     the reason's length (2), reason; status, final URL, hop, memo, detail
//
// The scripts read as far as the reason. What follows it, and the three in the
// fixed part, are varints and texts after a varint length; the last has no length.

const maxReason = 1000

var (
	be         = binary.BigEndian
	errDamaged = errors.New("a record in Redis is damaged")
)

// ref is where a page's record is.
type ref struct {
	partition int
	key       string // empty for none
}

type record struct {
	frontier.Page
	aux                bool
	priority           int
	parent             ref
	request, hop, memo string
	fixed              string // that whole part
}

// stateCode is a state's first letter. A leased page's record says queued.
func stateCode(state frontier.PageState) byte { return state[0] }

func stateOf(code byte) frontier.PageState {
	for _, state := range frontier.PageStates() {
		if stateCode(state) == code {
			return state
		}
	}
	return ""
}

func appendText[T string | []byte](buf []byte, text T) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(text))), text...)
}

// newRecord returns the record of a page that is queued, failed, or skipped for a reason.
func newRecord(e *frontier.Entry, depth int, parent ref, reason string) []byte {
	state, request := frontier.PageQueued, e.Request
	if reason != "" {
		state = frontier.PageSkipped
	}
	end := frontier.Result{Reason: reason}
	if e.Failure != nil {
		state, end.Reason, end.Detail = frontier.PageFailed, e.Failure.Reason, e.Failure.Detail
	}
	if e.Skip != "" {
		request = nil
	}
	buf := make([]byte, 0, 64+len(e.Host)+len(e.URL)+len(request)+len(reason))
	buf = appendHead(buf, state, e.Aux, depth, 0)
	buf = be.AppendUint64(buf, ^(uint64(e.Priority) ^ 1<<63)) // so that the highest sorts first
	buf = append(append(buf, e.Host...), 0, 0, 0, 0, 0)
	start := len(buf)
	buf = appendText(binary.AppendUvarint(buf, uint64(parent.partition)), parent.key)
	buf = append(appendText(buf, e.URL), request...)
	be.PutUint32(buf[start-4:], uint32(len(buf)-start))
	return appendEnd(buf, &end)
}

func appendHead(buf []byte, state frontier.PageState, aux bool, depth, attempts int) []byte {
	return be.AppendUint32(be.AppendUint32(append(buf, stateCode(state), flag(aux)), uint32(depth)), uint32(attempts))
}

func appendReason(buf []byte, reason string) []byte {
	reason = reason[:min(len(reason), maxReason)]
	return append(be.AppendUint16(buf, uint16(len(reason))), reason...)
}

func appendEnd(buf []byte, r *frontier.Result) []byte {
	hop, memo := r.Hop, r.Memo
	if r.State == frontier.PageQueued {
		memo = nil
	} else {
		hop = nil
	}
	buf = appendText(binary.AppendUvarint(appendReason(buf, r.Reason), uint64(r.Status)), r.Final)
	return append(appendText(appendText(buf, hop), memo), r.Detail...)
}

// encode undoes readRecord.
func (rec *record) encode() []byte {
	buf := append(appendHead(nil, rec.State, rec.aux, rec.Depth, rec.Attempts), rec.fixed...)
	return appendEnd(buf, &frontier.Result{
		State: rec.State, Reason: rec.Reason, Status: rec.Status, Final: rec.Final, Hop: []byte(rec.hop), Memo: []byte(rec.memo), Detail: rec.Detail,
	})
}

func readRecord(raw string) (rec record, err error) {
	in := reader{rest: raw}
	rec.State, rec.aux = stateOf(byte(in.fixed(1))), in.fixed(1) == 1
	rec.Depth, rec.Attempts = int(in.fixed(4)), int(in.fixed(4))
	afterHead := in.rest
	rec.priority = int(^in.fixed(8) ^ 1<<63)
	in.take(strings.IndexByte(in.rest, 0) + 1)
	own := reader{rest: in.take(int(in.fixed(4)))}
	rec.fixed = afterHead[:len(afterHead)-len(in.rest)]
	rec.parent = ref{int(own.varint()), own.text()}
	rec.URL = own.text()
	rec.request = own.rest
	rec.Reason, rec.Status = in.take(int(in.fixed(2))), int(in.varint())
	rec.Final, rec.hop, rec.memo = in.text(), in.text(), in.text()
	rec.Detail = in.rest
	if in.short || own.short || rec.State == "" {
		return rec, errDamaged
	}
	return rec, nil
}

// newEntry packs an item: its origin (8), a digest of its data (8), the URL's length
// (4), URL, type, time, data. The origin distinguishes items with the same ID.
func newEntry(item *frontier.Item, origin frontier.Key) []byte {
	digest := sha256.Sum256(item.Data)
	buf := append(append(make([]byte, 0, 40+len(item.URL)+len(item.Type)+len(item.Data)), origin[:8]...), digest[:8]...)
	buf = append(be.AppendUint32(buf, uint32(len(item.URL))), item.URL...)
	return append(binary.AppendUvarint(appendText(buf, item.Type), uint64(item.FetchedAt.Unix())), item.Data...)
}

// packItem returns an entry for a pack. The origin and the digest, which only a commit
// needs, give way to the time at which the item was logged (8) and to zeros (8).
func packItem(logged uint64, entry string) string {
	return string(be.AppendUint64(be.AppendUint64(nil, logged), 0)) + entry[16:]
}

// loggedAt returns the time that packItem was given.
func loggedAt(packed string) uint64 {
	in := reader{rest: packed}
	return in.fixed(8)
}

func readEntry(id, raw string) (item frontier.Item, err error) {
	if len(raw) == stubSize {
		return item, frontier.ErrTrimmed
	}
	in := reader{rest: raw}
	copy(item.ID[:], id)
	in.take(16)
	item.URL, item.Type = in.take(int(in.fixed(4))), in.text()
	item.FetchedAt = time.Unix(int64(in.varint()), 0).UTC()
	item.Data = []byte(in.rest)
	if in.short {
		return item, errDamaged
	}
	return item, nil
}

// reader reads fields from the front of a string. Past the end, they are zero.
type reader struct {
	rest  string
	short bool
}

func (r *reader) take(n int) (field string) {
	if n < 0 || n > len(r.rest) {
		r.short, r.rest = true, ""
		return ""
	}
	field, r.rest = r.rest[:n], r.rest[n:]
	return field
}

func (r *reader) fixed(size int) (n uint64) {
	for _, b := range []byte(r.take(size)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *reader) varint() uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		size = -1
	}
	r.take(size)
	return n
}

func (r *reader) text() string { return r.take(int(r.varint())) }

// pack encodes numbers as the scripts' "i8".
func pack(numbers ...int64) (buf []byte) {
	for _, n := range numbers {
		buf = be.AppendUint64(buf, uint64(n))
	}
	return buf
}
