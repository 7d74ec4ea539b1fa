// Package invalid has the errors for bad input. A command exits with status 2
// for them, and the server answers 400.
package invalid

import (
	"errors"
	"fmt"
	"strings"

	"github.com/trawl/trawl/engine"
)

// InputError reports bad input. Nothing has been changed.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }

// Unwrap makes the error match engine.ErrInvalid too.
func (e InputError) Unwrap() []error { return []error{e.Err, engine.ErrInvalid} }

// Input marks err as caused by bad input.
func Input(err error) error { return InputError{err} }

// Errorf formats an InputError.
func Errorf(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

// FieldError is an InputError in one field of a request.
type FieldError struct {
	Field string // such as "limits.delay" or "urls[2]"
	Err   error
}

func (e FieldError) Error() string {
	text := e.Err.Error()
	if strings.HasPrefix(text, e.Field+":") { // a spider's errors already start with "spider:"
		return text
	}
	return e.Field + ": " + text
}

func (e FieldError) Unwrap() error { return InputError{e.Err} }

// Field marks err as caused by one field of a request.
func Field(field string, err error) error { return FieldError{field, err} }

// Fieldf formats a FieldError.
func Fieldf(field, format string, args ...any) error {
	return FieldError{field, fmt.Errorf(format, args...)}
}

// DefaultField attributes an input error to field, unless it already names a field.
// It returns other errors unchanged.
func DefaultField(field string, err error) error {
	_, named := errors.AsType[FieldError](err)
	if !named && errors.Is(err, engine.ErrInvalid) {
		return FieldError{field, err}
	}
	return err
}
