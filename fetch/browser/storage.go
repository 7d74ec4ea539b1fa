package browser

import (
	"context"
	"encoding/json"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/trawl/trawl"
)

// A sandboxed document has no storage, and throws an error when it is asked for it.
const (
	giveStorageScript = `({local = {}, session = {}}) => {
		if (window != top || origin == "null") return;
		for (const [key, value] of Object.entries(local)) localStorage.setItem(key, value);
		for (const [key, value] of Object.entries(session)) sessionStorage.setItem(key, value);
	}`
	// The browser's own quota bounds the result, at about five million characters for each area.
	readStorageScript = `() => {
		if (origin == "null") return {};
		const read = area => Object.fromEntries(Array.from({length: area.length}, (_, i) => area.key(i))
			.map(key => [key.toWellFormed(), area.getItem(key).toWellFormed()]));
		return {local: read(localStorage), session: read(sessionStorage)};
	}`
)

// giveStorage has the next document begin with the request's storage. undo must be called
// once that document is there, or a later one would lose its changes.
func (v *visit) giveStorage() (undo func(), err error) {
	if v.req.Storage == nil {
		return func() {}, nil
	}
	literal, _ := json.Marshal(v.req.Storage) // strings always encode
	source := "(" + giveStorageScript + ")(" + string(literal) + ")"
	added, err := cdp.Call(v.ctx, v.tab.session, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: source})
	return func() { v.tab.removeScript(added.Identifier) }, err
}

// readStorage returns what the next page may need, or nil.
func (v *visit) readStorage(ctx context.Context) (*trawl.Storage, error) {
	given := v.req.Storage != nil
	if !given && v.navigation == nil && len(v.req.Actions) == 0 {
		return nil, nil
	}
	var read trawl.Storage
	if err := evaluate(ctx, v.tab.session, v.page.world, &read, readStorageScript, nil); err != nil {
		return nil, err
	}
	if !given && len(read.Local)+len(read.Session) == 0 {
		return nil, nil
	}
	return &read, nil
}
