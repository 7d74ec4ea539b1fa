//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl/internal/testing/testserver"
)

// patience is how long a visitor waits for something to appear.
const patience = 3 * time.Minute

// visitor uses the dashboard in Chromium.
type visitor struct {
	t   *testing.T
	ctx context.Context
}

func newVisitor(t *testing.T) visitor {
	dir := testserver.Dir(t)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testserver.Chromium(t)), chromedp.UserDataDir(dir), chromedp.Env("TMPDIR="+dir), chromedp.StartTimeout(2*time.Minute),
		chromedp.WindowSize(1280, 1400), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		chromedp.IgnoreCertErrors, chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	return visitor{t, ctx}.newTab(t)
}

// recordFaults keeps a tab's errors through reloads. A page that can run a script calls fault.
const recordFaults = `if (window === top && origin !== "null") {
	window.fault = text => sessionStorage.faults = (sessionStorage.faults ?? "") + text + "\n";
	for (const name of ["error", "unhandledrejection", "securitypolicyviolation"]) {
		addEventListener(name, e => fault(e.error?.stack ?? e.reason?.stack ?? e.message ?? e.reason ?? e.violatedDirective));
	}
}`

// newTab returns a visitor with the same cookies.
func (v visitor) newTab(t *testing.T) visitor {
	ctx, cancel := chromedp.NewContext(v.ctx)
	t.Cleanup(cancel)
	tab := visitor{t, ctx}
	tab.do()
	if _, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: recordFaults}); err != nil {
		t.Fatal(err)
	}
	return tab
}

func (v visitor) hadNoFaults() {
	v.t.Helper()
	if faults := v.eval(`sessionStorage.faults ?? ""`); faults != "" {
		v.t.Errorf("the page had faults: %s", faults)
	}
}

func (v visitor) do(steps ...chromedp.Action[chromedp.Void]) {
	v.t.Helper()
	if err := chromedp.Do(v.ctx, steps...); err != nil {
		v.t.Fatal(err)
	}
}

func (v visitor) eval(expression string) string {
	v.t.Helper()
	text, err := chromedp.Run(v.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		v.t.Fatal(err)
	}
	return text
}

// sees waits for an element that shows a text.
func (v visitor) sees(selector, text string) {
	v.t.Helper()
	v.finds(selector, fmt.Sprintf("e.innerText.includes(%q)", text))
}

// finds waits for a visible element e of which an expression is true.
func (v visitor) finds(selector, expression string) {
	v.t.Helper()
	found := fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && (%s))`, selector, expression)
	for deadline := time.Now().Add(patience); v.eval(found) != "true"; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.t.Fatalf("no %s with %s at %s:\n%s", selector, expression, v.eval("location.hash"), v.eval(`document.body.innerText + (sessionStorage.faults ?? "")`))
		}
	}
}

// click finds and clicks in one step, since a live page may move under a pointer. Like a
// pointer, it cannot reach what is behind a dialog.
func (v visitor) click(selector string) {
	v.t.Helper()
	v.finds(selector+":not(:disabled)", `(document.querySelector("dialog:modal") ?? document).contains(e) && (e.click(), true)`)
}

func (v visitor) fill(name, text string) {
	v.t.Helper()
	v.finds("[name="+name+"]", fmt.Sprintf(`e.focus(), e.select(), document.execCommand("insertText", false, %q), true`, text))
}

// lacks waits until nothing that matches a selector is shown.
func (v visitor) lacks(selector string) {
	v.t.Helper()
	v.finds("body", fmt.Sprintf("![...e.querySelectorAll(%q)].some(e => e.checkVisibility())", selector))
}

// shows waits for an input with a value.
func (v visitor) shows(name, value string) {
	v.t.Helper()
	v.finds("[name="+name+"]", fmt.Sprintf("e.value === %q", value))
}

func (v visitor) choose(name, value string) {
	v.t.Helper()
	v.finds("select[name="+name+"]", fmt.Sprintf(`e.value = %q, e.dispatchEvent(new Event("change", {bubbles: true})), true`, value))
}

// open shows a view of the dashboard, such as "jobs/a".
func (v visitor) open(view string) {
	v.t.Helper()
	v.eval(fmt.Sprintf("location.hash = %q", "#/"+view))
}

// centre returns where the element is that an expression gives. It may be in a frame.
func (v visitor) centre(element string) (x, y float64) {
	v.t.Helper()
	place := v.eval(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0], frame = e.ownerDocument.defaultView.frameElement?.getBoundingClientRect() ?? {x: 0, y: 0};
		return [frame.x + box.x + Math.min(box.width / 2, 20), frame.y + box.y + box.height / 2];
	})(` + element + `)`)
	if _, err := fmt.Sscanf(place, "%g,%g", &x, &y); err != nil {
		v.t.Fatal(place, err)
	}
	return x, y
}

// lowContrast lists the texts whose contrast with their background is below 4.5:1.
const lowContrast = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = (...colours) => {
		for (const colour of colours) {
			canvas.fillStyle = colour;
			canvas.fillRect(0, 0, 1, 1);
		}
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(n => n / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = e => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	return [...document.querySelectorAll("body *")].filter(e => e.checkVisibility() && !e.closest(":disabled")).flatMap(e => {
		const text = e.placeholder || [...e.childNodes].find(node => node instanceof Text && node.data.trim())?.data;
		const back = luminance(...behind(e)), front = luminance(getComputedStyle(e, e.placeholder ? "::placeholder" : null).color);
		const ratio = Math.max(back, front) / Math.min(back, front);
		return text && ratio < 4.5 ? text + " " + ratio.toFixed(2) : [];
	});
})()`

// looksRight checks the contrast in both colour schemes, and that the page fits a phone.
func (v visitor) looksRight() {
	v.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		if _, err := chromedp.Call(v.ctx, emulation.SetEmulatedMedia, media); err != nil {
			v.t.Fatal(err)
		}
		if texts := v.eval(lowContrast); texts != "" {
			v.t.Errorf("low contrast in the %s scheme: %s", scheme, texts)
		}
	}
	v.onPhone(func() { v.finds("html", "e.scrollWidth <= innerWidth") })
}

func (v visitor) onPhone(look func()) {
	v.t.Helper()
	v.do(chromedp.EmulateViewport(360, 740))
	v.finds("html", "innerWidth === 360")
	look()
	v.do(chromedp.EmulateViewport(1280, 1400))
}
