// Package quantity reads the counts, times, sizes and shares that people type, in
// a flag or in a spider. An error says what to give.
package quantity

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// AtLeast returns a reader of whole numbers that are least or more.
func AtLeast(least int) func(string) (int, error) {
	return func(s string) (int, error) {
		if n, err := strconv.Atoi(s); err == nil && n >= least {
			return n, nil
		}
		return 0, errors.New("give a whole number, " + strconv.Itoa(least) + " or more")
	}
}

// Duration reads a time that is not negative.
func Duration(s string) (time.Duration, error) {
	if d, err := time.ParseDuration(s); err == nil && d >= 0 {
		return d, nil
	}
	return 0, errors.New("give a time with its unit, such as 500ms, 2s or 1h30m")
}

// PositiveDuration reads a time above zero.
func PositiveDuration(s string) (time.Duration, error) {
	d, err := Duration(s)
	if err == nil && d == 0 {
		err = errors.New("give a time above zero")
	}
	return d, err
}

// Size reads a number of bytes above zero.
func Size(s string) (int64, error) {
	if n, err := humanize.ParseBytes(s); err == nil && n > 0 && n <= math.MaxInt64 {
		return int64(n), nil
	}
	return 0, errors.New("give a size, such as 500KB or 32MiB")
}

// Share reads a fraction or a percentage, from 0 to 1.
func Share(s string) (float64, error) {
	digits, percent := strings.CutSuffix(s, "%")
	f, err := strconv.ParseFloat(digits, 64)
	if percent {
		f /= 100
	}
	if err == nil && f >= 0 && f <= 1 {
		return f, nil
	}
	return 0, errors.New("give a share, such as 25% or 0.25")
}
