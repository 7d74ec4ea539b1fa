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

// Applies reports whether a spider obeys a page's nofollow. A site that the spider
// logs in to is exempt: its directives are there to keep search engines out.
func Applies(spider *trawl.Spider, page *trawl.Response, onStartHost bool) bool {
	if spider.IgnoreRobots || spider.Login != nil && onStartHost {
		return false
	}
	return Asked(page)
}

// Stops reports whether nofollow, where it applies, stops a request that the named parser
// made: whether it is a plain link that leads to the same parser.
func Stops(req *trawl.Request, parser string) bool {
	isLink := req.Method == "" || req.Method == http.MethodGet
	return isLink && (req.Parser == "" || req.Parser == parser)
}
