package redis

import (
	"time"

	"github.com/trawl/trawl/internal/frontier"
)

// A call costs Redis as much as several pages do, so releases are batched. A release
// waits for a fraction of the time that its request took, within these limits.
const (
	minLinger     = 2 * time.Millisecond
	maxLinger     = 10 * time.Millisecond
	lingerDivisor = 16
	// leaseWait is how much longer it waits for a request for leases that can carry it.
	leaseWait = 8 * time.Millisecond
)

// pendingOp is an operation for exchange.lua. It is sent with the next request for
// leases, or alone after a short wait. It is safe to repeat.
type pendingOp struct {
	kind, flags byte
	token       uint64
	host, place string
	feedback    frontier.Feedback
	linger      time.Duration
}

// The kinds of operation.
const (
	opRelease    byte = iota // a slot, a lease, or only feedback
	opExtend                 // a slot or a lease
	opReschedule             // a host where another run has released a slot
	opUndo                   // the leases of a call that failed, but may have reached the server
	opKeepAlive              // so that the run's limits still apply to other runs
	opLeave                  // flags is 1 if this is the run's last node
)

// The flags of opRelease.
const (
	flagUnused byte = 1 << iota
	flagPutBack
	flagPaced
	flagCutOff
	flagQuick
)

func releaseFlags(f frontier.Feedback) byte {
	return flagPaced | flag(f.Unused)*flagUnused | flag(f.PutBack)*flagPutBack | flag(f.CutOff)*flagCutOff
}

func (op *pendingOp) pack() []byte {
	f := &op.feedback
	buf := append(make([]byte, 0, 128), op.kind, op.flags)
	buf = be.AppendUint64(buf, op.token)
	buf = append(buf, pack(f.Hold.Microseconds(), int64(f.Pace.PerHost), f.Pace.Delay.Microseconds())...)
	for _, text := range []string{op.host, f.HoldWhy, f.Pace.Why} {
		buf = append(buf, text...)
		buf = append(buf, 0)
	}
	buf = be.AppendUint16(buf, uint16(len(op.place)))
	return append(buf, op.place...)
}
