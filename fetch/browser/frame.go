package browser

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/lib/backoff"
	"github.com/trawl/trawl/internal/web/action"
)

var (
	//go:embed scripts/hooks.js
	hooksScript string
	//go:embed scripts/rows.js
	rowsFunctions string
	//go:embed scripts/match.js
	matchFunctions string
	//go:embed scripts/gestures.js
	gestureFunctions string
	//go:embed scripts/sideways.js
	sidewaysFunctions string
	//go:embed scripts/sliders.js
	sliderFunctions string
	//go:embed scripts/actions.js
	actionFunctions string
)

// maxNewWorlds is how often a call is repeated because a form has replaced the document.
const maxNewWorlds = 5

// frame is the document in a visit's tab, with an isolated world in which to run scripts.
type frame struct {
	ctx   context.Context
	tab   *tab
	world runtime.ExecutionContextID

	acts  bool // its world has the functions for actions
	hooks page.ScriptIdentifier
	// replaced reports whether a form may have replaced the first document.
	replaced func() bool
}

// prepareForActions must be called before the page is opened, and close after it has been read.
func (f *frame) prepareForActions() error {
	f.acts = true
	if _, err := cdp.Call(f.ctx, f.tab.session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		return err
	}
	added, err := cdp.Call(f.ctx, f.tab.session, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: hooksScript})
	f.hooks = added.Identifier
	return err
}

// close leaves the tab as the next page must find it.
func (f *frame) close() {
	if f.hooks == "" {
		return
	}
	f.tab.removeScript(f.hooks)
	ctx, cancel := context.WithTimeout(f.tab.ctx, resetTime)
	defer cancel()
	tell(ctx, f.tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{})
}

// attach makes a world in the tab's present document.
func (f *frame) attach() error {
	world, err := cdp.Call(f.ctx, f.tab.session, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: f.tab.frame()})
	f.world = world.ExecutionContextID
	if err != nil || !f.acts {
		return err
	}
	install := "() => {" + shadowFunctions + rowsFunctions + matchFunctions + gestureFunctions + sidewaysFunctions + sliderFunctions + actionFunctions + "}"
	return evaluate(f.ctx, f.tab.session, f.world, nil, install, nil)
}

// call calls a function in the isolated world. result may be nil.
func (f *frame) call(result any, function string, arg any) error {
	return f.retry(func() error { return evaluate(f.ctx, f.tab.session, f.world, result, function, arg) })
}

// callInPage calls a function among the page's own variables.
func (f *frame) callInPage(result any, function string, arg any) error {
	return f.retry(func() error { return evaluate(f.ctx, f.tab.session, 0, result, function, arg) })
}

func (f *frame) retry(call func() error) error {
	err := call()
	for range maxNewWorlds {
		if err == nil || !f.replaced() || backoff.Sleep(f.ctx, pollInterval) != nil {
			break
		}
		if err = f.attach(); err == nil {
			err = call()
		}
	}
	return err
}

// do calls one of the functions of scripts/actions.js.
func (f *frame) do(result any, name string, arg any) error {
	return f.call(result, "trawlActions."+name, arg)
}

func (f *frame) state(selector string) (state pageState, err error) {
	err = f.call(&state, stateScript, selector)
	if state.BadSelector {
		err = badSelector(selector)
	}
	return state, err
}

// elementState says whether a selector matches, and whether a match is shown and enabled.
type elementState struct{ Present, Usable, BadSelector bool }

func (f *frame) find(selector string) (element elementState, err error) {
	err = f.do(&element, "find", selector)
	if element.BadSelector {
		err = badSelector(selector)
	}
	return element, err
}

// click uses the mouse, unless something covers the element.
func (f *frame) click(selector string) error {
	var at *struct{ X, Y float64 }
	if err := f.do(&at, "aimOrClick", selector); err != nil || at == nil {
		return err
	}
	for _, event := range []input.DispatchMouseEventParams{
		{Type: input.DispatchMouseEventTypeMouseMoved},
		{Type: input.DispatchMouseEventTypeMousePressed, Button: input.MouseButtonLeft, Buttons: 1, ClickCount: 1},
		{Type: input.DispatchMouseEventTypeMouseReleased, Button: input.MouseButtonLeft, ClickCount: 1},
	} {
		event.X, event.Y = at.X, at.Y
		if _, err := cdp.Call(f.ctx, f.tab.session, input.DispatchMouseEvent, event); err != nil {
			return err
		}
	}
	return nil
}

// fill types into a text field, and sets any other control.
func (f *frame) fill(a trawl.Action) error {
	var outcome struct {
		Type    bool
		Problem string
	}
	switch err := f.do(&outcome, "prepareFill", []string{a.Fill, a.Value}); {
	case err != nil:
		return err
	case outcome.Problem != "":
		return actionError(a, errors.New(outcome.Problem), false)
	case !outcome.Type:
		return nil
	case a.Value == "":
		return f.press("Delete")
	}
	_, err := cdp.Call(f.ctx, f.tab.session, input.InsertText, input.InsertTextParams{Text: a.Value})
	return err
}

func (f *frame) press(key string) error {
	event := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key, Code: key, WindowsVirtualKeyCode: action.KeyCode(key)}
	switch key {
	case "Enter":
		event.Text = "\r"
	case "Space":
		event.Key, event.Text = " ", " "
	}
	_, err := cdp.Call(f.ctx, f.tab.session, input.DispatchKeyEvent, event)
	if err == nil {
		event.Type, event.Text = input.DispatchKeyEventTypeKeyUp, ""
		_, err = cdp.Call(f.ctx, f.tab.session, input.DispatchKeyEvent, event)
	}
	if err != nil {
		return fmt.Errorf("pressing %s: %w", key, err)
	}
	return nil
}
