package frontier

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/snappy"
)

// EncodeEntries packs a page's children for a store to keep. Those that are
// skipped or failed whatever their depth are left out.
func EncodeEntries(entries []Entry) []byte {
	var buf []byte
	for _, e := range entries {
		if e.Skip != "" || e.Failure != nil {
			continue
		}
		flagged := int64(e.Priority) << 1
		if e.Aux {
			flagged |= 1
		}
		buf = binary.AppendVarint(append(buf, e.Key[:]...), flagged)
		buf = append(binary.AppendUvarint(buf, uint64(len(e.Host))), e.Host...)
		buf = append(binary.AppendUvarint(buf, uint64(len(e.URL))), e.URL...)
		buf = append(binary.AppendUvarint(buf, uint64(len(e.Request))), e.Request...)
	}
	return snappy.Encode(nil, buf)
}

// DecodeEntries undoes EncodeEntries.
func DecodeEntries(packed []byte) ([]Entry, error) {
	errDamaged := errors.New("a page's stored links are damaged")
	raw, err := snappy.Decode(nil, packed)
	if err != nil {
		return nil, errDamaged
	}
	var entries []Entry
	for buf := bytes.NewBuffer(raw); buf.Len() > 0; {
		var e Entry
		copy(e.Key[:], buf.Next(len(e.Key)))
		flagged, err := binary.ReadVarint(buf)
		if err != nil {
			return nil, errDamaged
		}
		var fields [3][]byte
		for i := range fields {
			n, err := binary.ReadUvarint(buf)
			if err != nil || n > uint64(buf.Len()) {
				return nil, errDamaged
			}
			fields[i] = buf.Next(int(n))
		}
		e.Priority, e.Aux = int(flagged>>1), flagged&1 == 1
		e.Host, e.URL, e.Request = string(fields[0]), string(fields[1]), bytes.Clone(fields[2])
		entries = append(entries, e)
	}
	return entries, nil
}
