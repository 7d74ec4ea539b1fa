package browser

import (
	"context"

	"github.com/trawl/trawl"
)

// siteData carries cookies and storage from a request into a tab, and back into its response.
type siteData struct {
	*source
	tab   *tab
	given cookies
}

// addTo adds to a response what the page has changed. hasLeft says that the page went to another.
func (d *siteData) addTo(ctx context.Context, resp *trawl.Response, from *frame, hasLeft bool) error {
	now, err := d.readCookies(ctx)
	if err != nil {
		return err
	}
	for _, line := range now.changesFrom(d.given) {
		resp.Header.Add("Set-Cookie", line)
	}
	resp.Storage, err = d.readStorage(ctx, from, hasLeft)
	return err
}
