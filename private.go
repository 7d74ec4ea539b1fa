package trawl

// PrivateAccess says whether a request may connect to a private address: a loopback,
// intranet or link-local one, or any other that is not on the public internet.
type PrivateAccess uint8

const (
	// PrivateHost lets the request's own host be private. What a rendered page loads
	// may be private only if the page itself is.
	PrivateHost PrivateAccess = iota
	// PrivateNone allows public addresses only.
	PrivateNone
	// PrivateAny allows every address, also for what a rendered page loads.
	PrivateAny
)

// ReasonPrivateAddress is the [Error.Reason] of a request that was not sent because
// its host has a private address.
const ReasonPrivateAddress = "private address"
