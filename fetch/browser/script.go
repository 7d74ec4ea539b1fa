package browser

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/runtime"

	"github.com/trawl/trawl"
)

// pageState is what stateScript returns.
type pageState struct {
	Parsed, Loaded, Matched, BadSelector bool
	Changes                              int
}

// stateScript and snapshotScript run in an isolated world, which shares the
// document with the page but none of its variables.
const stateScript = `selector => {` + shadowFunctions + `
	globalThis.watch ??= {changes: 0, observed: new WeakSet(), observer: new MutationObserver(() => watch.changes++)};
	const roots = shadowRoots();
	for (const tree of [document, ...roots]) {
		if (watch.observed.has(tree)) continue;
		watch.observed.add(tree);
		watch.observer.observe(tree, {childList: true, characterData: true, subtree: true});
		watch.changes++;
	}
	const state = {parsed: document.readyState != "loading", loaded: document.readyState == "complete", changes: watch.changes};
	try {
		state.matched = !selector || !!document.querySelector(selector) || roots.length > 0 && !!flatDocument().querySelector(selector);
	} catch {
		state.badSelector = true;
	}
	return state;
}`

// snapshot is what snapshotScript returns.
type snapshot struct {
	HTML, Protocol string
	TooLarge       bool
}

const snapshotScript = `limit => {` + shadowFunctions + `
	const root = document.documentElement;
	if (!root) return {protocol: location.protocol};
	// A parser that runs no scripts would show what the browser does not.
	for (const e of document.querySelectorAll("noscript")) e.remove();
	// After pushState, links are relative to a URL that the crawler does not know.
	if (document.head && !document.querySelector("base[href]") && performance.getEntriesByType("navigation")[0]?.name != location.href) {
		document.head.prepend(Object.assign(document.createElement("base"), {href: location.href}));
	}
	let html = (shadowRoots().length ? flatDocument().documentElement : root).outerHTML;
	if (document.doctype) html = new XMLSerializer().serializeToString(document.doctype) + html;
	return html.length > limit ? {tooLarge: true} : {html, protocol: location.protocol};
}`

// forgetScript clears what belongs to the tab and not to its origin, after the
// page's own handlers have had their say.
const forgetScript = `addEventListener("pagehide", () => { window.name = ""; sessionStorage.clear(); })`

// evaluate calls a function in a world, or in the page's own if that is 0.
func evaluate[R, A any](ctx context.Context, session cdp.Session, world runtime.ExecutionContextID, result *R, function string, arg A) error {
	literal, err := json.Marshal(arg)
	if err != nil {
		return err
	}
	answer, err := cdp.Call(ctx, session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "(" + function + ")(" + string(literal) + ")", ContextID: world, ReturnByValue: new(true),
	})
	if err != nil {
		return err
	}
	if thrown := answer.ExceptionDetails; thrown != nil {
		return fmt.Errorf("reading the page: %s", thrown.Text)
	}
	return json.Unmarshal(answer.Result.Value, result)
}

func badSelector(selector string) error {
	return &trawl.Error{Reason: "bad selector", Err: fmt.Errorf("the browser does not know %q as a CSS selector to wait for", selector)}
}
