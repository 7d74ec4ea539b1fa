// Package failure names the reasons for a failed request that more than one package acts
// on. Their spellings are stored and sent to workers, so they never change.
package failure

import "github.com/trawl/trawl"

// The reasons.
const (
	BadCertificate = "bad certificate"
	NotTLS         = "not a TLS server"
	TooLarge       = "too large"
	CutBody        = "cut body"
	DamagedBody    = "damaged body"
)

// AffectsHost reports whether every request to the host would fail in the same way.
func AffectsHost(e *trawl.Error) bool {
	return e.Reason == BadCertificate || e.Reason == NotTLS || e.Reason == trawl.ReasonPrivateAddress
}

// InBody reports whether the host answered, and the failure came in the body.
func InBody(e *trawl.Error) bool { return e.Reason == CutBody || e.Reason == DamagedBody }
