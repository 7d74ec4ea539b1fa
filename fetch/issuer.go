package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch/internal/certs"
	"github.com/trawl/trawl/internal/limits/budget"
	"github.com/trawl/trawl/internal/web/weburl"
)

const maxIssuerRedirects = 3

// issuerDownloader fetches the intermediate certificates that servers leave out. Its
// requests carry no header or cookie of the page's.
type issuerDownloader struct {
	send    func(*http.Request) (*http.Response, error)
	allowed trawl.PrivateAccess
}

// forSite returns the downloader for the site that a request is connecting to. Only a
// private site's certificate may name a private address.
func (d issuerDownloader) forSite(ctx context.Context, dialledPrivate bool) issuerDownloader {
	page := accessOf(ctx)
	switch {
	case page.allowed == trawl.PrivateAny:
		d.allowed = trawl.PrivateAny
	case dialledPrivate || page.proxiedPrivate:
		d.allowed = trawl.PrivateHost
	default:
		d.allowed = trawl.PrivateNone
	}
	return d
}

// download is a [certs.Download]. ctx has the values of the page's request.
func (d issuerDownloader) download(ctx context.Context, url string) ([]byte, error) {
	ctx = sideRequestContext{ctx}
	for range maxIssuerRedirects + 1 {
		resp, err := fetchWith(ctx, d.send, &trawl.Request{URL: url, MaxBody: certs.MaxSize, Private: d.allowed})
		if err != nil {
			return nil, err
		}
		if resp.Status == http.StatusOK {
			return resp.Body, nil
		}
		location := resp.Header.Get("Location")
		if resp.Status/100 != 3 || location == "" {
			temporary := resp.Status >= 500 || resp.Status == http.StatusTooManyRequests
			return nil, &trawl.Error{Reason: fmt.Sprint("HTTP ", resp.Status), Retry: temporary}
		}
		from, _ := weburl.Parse(url) // it has just been fetched
		to, err := from.Resolve(location)
		if err != nil || to.Scheme() != "http" {
			return nil, errors.New("it redirects to something other than an http URL")
		}
		url = to.String()
	}
	return nil, errors.New("too many redirects")
}

// sideRequestContext hides the values that account for the page's own request: the
// trace that times it, and its memory budget.
type sideRequestContext struct{ context.Context }

func (c sideRequestContext) Value(key any) any {
	switch value := c.Context.Value(key).(type) {
	case *httptrace.ClientTrace, *budget.Account:
		return nil
	default:
		return value
	}
}
