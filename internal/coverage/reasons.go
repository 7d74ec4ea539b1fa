package coverage

import "context"

// Reasons says, for each field, why the first text that was not of its type could not be read.
// A crawl only counts such texts. A trial of one page asks for the reasons too.
type Reasons map[string]string

type reasonsKey struct{}

// WithReasons returns a context in which a parser adds its reasons to the map.
func WithReasons(ctx context.Context, reasons Reasons) context.Context {
	return context.WithValue(ctx, reasonsKey{}, reasons)
}

// ReasonsIn returns the map of WithReasons, or nil.
func ReasonsIn(ctx context.Context) Reasons {
	reasons, _ := ctx.Value(reasonsKey{}).(Reasons)
	return reasons
}

// Add records a field's reason, unless the map is nil or already has one.
func (r Reasons) Add(field string, err error) {
	if r != nil && r[field] == "" {
		r[field] = err.Error()
	}
}
