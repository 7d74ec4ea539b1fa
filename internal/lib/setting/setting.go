// Package setting reads values for which nil means that none was given.
package setting

// Or returns what is set, or else a default.
func Or[T any](set *T, otherwise T) T {
	if set == nil {
		return otherwise
	}
	return *set
}
