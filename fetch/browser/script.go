package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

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

// snapshotOptions is the argument of snapshotScript.
type snapshotOptions struct {
	Limit int64 `json:"limit"`
	Moved bool  `json:"moved"` // the document is not the one that was requested
}

const snapshotScript = `({limit, moved}) => {` + shadowFunctions + `
	const root = document.documentElement;
	if (!root) return {protocol: location.protocol};
	// A parser that runs no scripts would show what the browser does not.
	for (const e of document.querySelectorAll("noscript")) e.remove();
	// After pushState, links are relative to a URL that the crawler does not know.
	moved ||= performance.getEntriesByType("navigation")[0]?.name.split("#")[0] != location.href.split("#")[0];
	if (document.head && !document.querySelector("base[href]") && moved) {
		document.head.prepend(Object.assign(document.createElement("base"), {href: location.href}));
	}
	let html = (globalThis.trawlActions?.finish() ?? (shadowRoots().length ? flatDocument() : document)).documentElement.outerHTML;
	if (document.doctype) html = new XMLSerializer().serializeToString(document.doctype) + html;
	return html.length > limit ? {tooLarge: true} : {html, protocol: location.protocol};
}`

// forgetScript clears what belongs to the tab and not to its origin, after the
// page's own handlers have had their say.
const forgetScript = `addEventListener("pagehide", () => { window.name = ""; sessionStorage.clear(); })`

// evaluate calls a function in a world, or in the page's own if that is 0, and waits
// for its result, which may be nil.
func evaluate(ctx context.Context, session cdp.Session, world runtime.ExecutionContextID, result any, function string, arg any) error {
	literal, err := json.Marshal(arg)
	if err != nil {
		return err
	}
	answer, err := cdp.Call(ctx, session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "(" + function + ")(" + string(literal) + ")", ContextID: world, ReturnByValue: new(true), AwaitPromise: new(true),
	})
	if err != nil {
		return err
	}
	if thrown := answer.ExceptionDetails; thrown != nil {
		text := thrown.Text
		if thrown.Exception != nil {
			text, _, _ = strings.Cut(thrown.Exception.Description, "\n")
		}
		return fmt.Errorf("reading the page: %s", text)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(answer.Result.Value, result)
}

func badSelector(selector string) error {
	return &trawl.Error{Reason: "bad selector", Err: fmt.Errorf("the browser does not know %q as a CSS selector", selector)}
}
