package jobspec

// Confinement is what a job may and may not do on a machine. It is part of
// the spec, so it holds in every process that works on the run.
type Confinement struct {
	// Submitted says that the spider is not the user's own. It may not read files,
	// run commands or name its outputs.
	Submitted bool `json:"submitted,omitempty"`
	// PublicOnly keeps every request away from private addresses.
	PublicOnly bool `json:"public_only,omitempty"`
	// AllowPrivate lets any page lead to a private address. PublicOnly overrides it.
	AllowPrivate bool `json:"allow_private,omitempty"`
}

// Confine returns a process's options as they apply to the job.
func (c Confinement) Confine(opts Options) Options {
	opts.Network.PublicOnly = opts.Network.PublicOnly || c.PublicOnly
	opts.Network.AllowPrivate = opts.Network.AllowPrivate || c.AllowPrivate
	if c.Submitted { // overrides are only for the operator's own spiders
		opts.Overrides = Overrides{}
	}
	return opts
}
