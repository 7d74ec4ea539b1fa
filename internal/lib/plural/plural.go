// Package plural writes counts for messages.
package plural

import "github.com/dustin/go-humanize"

// Of returns a count with its noun, such as "1 page" or "1,200 pages".
func Of[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
