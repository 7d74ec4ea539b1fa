package crashlog

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// entrySize divides a disk sector, so that an entry is never half written.
const entrySize = 32

// phase is what the process is doing with a listed page.
type phase byte

const (
	unused       phase = iota
	parsing            // beside other pages
	suspected          // nothing yet
	waiting            // to parse it alone, and no page is being parsed
	parsingAlone       // and nothing points to the page so far
	likelyCause        // parsing it alone, and it has just begun or has taken much memory
)

// A page fails at maxScore: after two crashes as the likely cause, or six others.
const (
	maxScore         = 6
	likelyCauseScore = 3
)

// entry is one slot of the file.
type entry struct {
	slot  int
	key   frontier.Key
	phase phase
	score byte
	spent time.Duration // on parsing it alone, by all processes
}

func (e entry) encode() (b [entrySize]byte) {
	copy(b[:], e.key[:])
	b[16], b[17] = byte(e.phase), e.score
	binary.LittleEndian.PutUint32(b[20:], uint32(e.spent.Milliseconds()))
	return b
}

func decode(content []byte) []entry {
	entries := make([]entry, len(content)/entrySize)
	for slot := range entries {
		b := content[slot*entrySize:]
		spent := time.Duration(binary.LittleEndian.Uint32(b[20:])) * time.Millisecond
		entries[slot] = entry{slot: slot, key: frontier.Key(b), phase: phase(b[16]), score: b[17], spent: spent}
	}
	return entries
}

// afterCrash turns the entries that a dead process left into suspects and unused slots.
func afterCrash(entries []entry) []entry {
	fromOutside := slices.ContainsFunc(entries, func(e entry) bool { return e.phase == waiting })
	for i := range entries {
		e := &entries[i]
		switch {
		case fromOutside || e.phase == unused || e.phase > likelyCause:
			*e = entry{slot: e.slot}
			continue
		case e.phase == likelyCause:
			e.score += likelyCauseScore
		case e.phase == parsingAlone:
			e.score++
		}
		e.phase = suspected
	}
	return entries
}
