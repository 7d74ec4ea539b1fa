package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"slices"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/trawl/trawl"
)

//go:embed scripts/storage.js
var storageFunctions string

// giveStorage has the next document begin with the request's storage. undo must be called
// once that document is there, or a later one would lose its changes.
func (d *siteData) giveStorage(ctx context.Context) (undo func(), err error) {
	if d.req.Storage == nil {
		return func() {}, nil
	}
	literal, _ := json.Marshal(d.req.Storage) // strings always encode
	source := "(() => {" + storageFunctions + "giveStorage(" + string(literal) + ")})()"
	added, err := cdp.Call(ctx, d.tab.session, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: source})
	return func() { d.tab.removeScript(added.Identifier) }, err
}

// readStorage returns what the next page may need, or nil.
func (d *siteData) readStorage(ctx context.Context, from *frame, hasLeft bool) (*trawl.Storage, error) {
	given := d.req.Storage != nil
	if !given && !hasLeft && len(d.req.Actions) == 0 {
		return nil, nil
	}
	var read trawl.Storage
	script := "room => {" + storageFunctions + "return readStorage(room)}"
	if err := evaluate(ctx, d.tab.session, from.world, &read, script, d.maxBody); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(d.req.Actions, func(a trawl.Action) bool { return a.Fill != "" }) {
		read.Omitted = "" // it cannot be a login
	}
	if given && read.Omitted == "" {
		read.Omitted = d.req.Storage.Omitted
	}
	if !given && read.Omitted == "" && len(read.Local)+len(read.Session)+len(read.Databases) == 0 {
		return nil, nil
	}
	return &read, nil
}

// lackedStorage says what the page may have needed and has not got, unless a selector decides that.
func (d *siteData) lackedStorage() string {
	if s := d.req.Storage; s != nil && s.Omitted != "" && d.req.WaitFor == "" {
		return "it did not get " + s.Omitted + "; if the page can do without it, give a selector to wait for"
	}
	return ""
}
