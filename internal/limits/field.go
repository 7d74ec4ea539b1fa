package limits

// field reads and writes one field of trawl.Limits.
type field struct {
	parse func(l *values, text string) error
	get   func(l *values) any // nil if it is not set
	copy  func(to, from *values)
}

// plain is a field that is not set if it is zero.
func plain[T comparable](of func(*values) *T, parse func(string) (T, error)) field {
	return field{
		parse: func(l *values, text string) error {
			value, err := parse(text)
			if err == nil {
				*of(l) = value
			}
			return err
		},
		get: func(l *values) any {
			var zero T
			if *of(l) == zero {
				return nil
			}
			return *of(l)
		},
		copy: func(to, from *values) { *of(to) = *of(from) },
	}
}

// optional is a field for which zero is a value, so that it is a pointer.
func optional[T any](of func(*values) **T, parse func(string) (T, error)) field {
	f := plain(of, func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	})
	f.get = func(l *values) any {
		if *of(l) == nil {
			return nil
		}
		return **of(l)
	}
	return f
}
