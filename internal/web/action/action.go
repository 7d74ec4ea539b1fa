// Package action has what the spider's compiler, the engine and the browser must agree
// on about a [trawl.Action]: what is valid, what repeats, and what identifies a page.
package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl"
)

// The limits that docs/limits.md states.
const (
	MaxActions     = 100 // of one request
	DefaultRepeats = 100
	MaxRepeats     = 10_000
	maxPause       = 5 * time.Minute
)

// End is the Scroll that names no element.
const End = "end"

// keyCodes has the Windows key code of each key that can be pressed, as browsers report it.
var keyCodes = map[string]int64{
	"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "Space": 32, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
	"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Delete": 46,
}

// Keys returns the names of the keys that can be pressed.
func Keys() []string { return slices.Sorted(maps.Keys(keyCodes)) }

// KeyCode returns the code of one of the Keys.
func KeyCode(key string) int64 { return keyCodes[key] }

// names returns each of the five kinds that is set, with its target.
func names(a trawl.Action) (set []string) {
	for _, kind := range [][2]string{{"scroll", a.Scroll}, {"click", a.Click}, {"fill", a.Fill}, {"press", a.Press}, {"wait", a.Wait}} {
		if kind[1] != "" {
			set = append(set, kind[0]+" "+kind[1])
		}
	}
	return set
}

// Name returns an action for a message, as in "click button.more". It never has the Value.
func Name(a trawl.Action) string { return strings.Join(names(a), ", ") }

// Repeats reports whether an action goes on to load more.
func Repeats(a trawl.Action) bool { return a.Scroll != "" || a.Repeat || a.Times > 0 }

// Limit returns how often an action that repeats may do so.
func Limit(a trawl.Action) int { return cmp.Or(a.Times, a.Max, DefaultRepeats) }

// Pause returns the time of a Wait, and reports false if it has a selector.
func Pause(a trawl.Action) (time.Duration, bool) {
	pause, err := time.ParseDuration(a.Wait)
	return pause, err == nil
}

// Selector returns the selector of an action's element, or "" if it has none.
func Selector(a trawl.Action) string {
	if _, isPause := Pause(a); isPause || a.Scroll == End {
		return ""
	}
	return cmp.Or(a.Scroll, a.Click, a.Fill, a.Wait)
}

// Check returns what is wrong with an action, its selector's syntax aside.
func Check(a trawl.Action) error {
	pause, isPause := Pause(a)
	switch {
	case len(names(a)) != 1:
		return errors.New("an action needs exactly one of scroll, click, fill, press and wait")
	case a.Value != "" && a.Fill == "":
		return errors.New("only fill has a value")
	case a.Press != "" && KeyCode(a.Press) == 0:
		return fmt.Errorf("unknown key %q; the choices are %s", a.Press, strings.Join(Keys(), ", "))
	case Repeats(a) && a.Scroll == "" && a.Click == "":
		return errors.New("only scroll and click can repeat")
	case a.Max != 0 && (!Repeats(a) || a.Times != 0):
		return errors.New("max is for scroll, and for a click with repeat, without times")
	case min(a.Times, a.Max) < 0 || Limit(a) > MaxRepeats:
		return fmt.Errorf("an action can repeat from 1 to %d times", MaxRepeats)
	case a.Optional && Selector(a) == "":
		return errors.New("only an action with a selector can be optional")
	case isPause && (pause <= 0 || pause > maxPause):
		return fmt.Errorf("a wait is longer than 0s, and at most %g minutes", maxPause.Minutes())
	}
	return nil
}

// CheckRequest returns what is wrong with a request's Actions or Capture.
func CheckRequest(req *trawl.Request) error {
	if len(req.Actions) > MaxActions {
		return fmt.Errorf("it has over %d actions", MaxActions)
	}
	for i, a := range req.Actions {
		if err := Check(a); err != nil {
			return fmt.Errorf("action %d: %w", i+1, err)
		}
	}
	if req.Capture == "" {
		return nil
	}
	if _, err := regexp.Compile(req.Capture); err != nil {
		return fmt.Errorf("capture: %w", err)
	}
	return nil
}

// Renders reports whether a request asks for a browser, by Render or by what implies it.
func Renders(req *trawl.Request) bool { return req.Render || len(req.Actions) > 0 || req.Capture != "" }

// WithoutBrowser removes from a request all that is for a browser.
func WithoutBrowser(req *trawl.Request) {
	req.Render, req.WaitFor, req.Actions, req.Capture = false, "", nil, ""
}

// Identity returns what makes a request's page differ from the plain page at its URL,
// or "" if nothing does. Max and Optional only decide whether the page can be read.
func Identity(req *trawl.Request) string {
	if len(req.Actions) == 0 && req.Capture == "" {
		return ""
	}
	parts := []any{req.Capture}
	for _, a := range req.Actions {
		a.Max, a.Optional = 0, false
		parts = append(parts, a)
	}
	encoded, _ := json.Marshal(parts) // strings, numbers and booleans always encode
	return string(encoded)
}

// Inherited returns the actions that a page hands down to its parser's next page: those
// that load more. The next page may have no more to load, so its button is optional.
func Inherited(actions []trawl.Action) (kept []trawl.Action) {
	for _, a := range actions {
		if Repeats(a) {
			a.Optional = a.Optional || a.Click != ""
			kept = append(kept, a)
		}
	}
	return kept
}

// ExpectedTime returns how long a request's actions may well take, for a caller that
// cannot watch them.
func ExpectedTime(actions []trawl.Action, timeout, delay time.Duration) (total time.Duration) {
	const perRepeat = 5 * time.Second
	for _, a := range actions {
		pause, _ := Pause(a)
		total += timeout + pause
		if Repeats(a) {
			total += time.Duration(Limit(a)) * (perRepeat + 2*delay)
		}
	}
	return total
}
