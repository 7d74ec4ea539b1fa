// Package nofollow decides which requests a page's robots directives stop. They speak to
// a crawler that follows whatever it finds, not to a rule that picks its links.
package nofollow

import (
	"net/http"

	"github.com/trawl/trawl"
)

// Asked reports whether a parser took all the links of a page that asks that they
// not be followed.
func Asked(page *trawl.Response) bool { return page.LinksListed && page.NoFollow() }

// Stops reports whether nofollow, where it is asked for, stops a request that the named parser
// made: whether it is a plain link that leads to the same parser.
func Stops(req *trawl.Request, parser string) bool {
	isLink := req.Method == "" || req.Method == http.MethodGet
	return isLink && (req.Parser == "" || req.Parser == parser)
}
