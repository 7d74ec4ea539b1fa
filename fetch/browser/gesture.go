package browser

import (
	"math"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"github.com/trawl/trawl/internal/lib/backoff"
)

const (
	// dragMoves is how many movements make one drag.
	dragMoves = 4
	// dragThreshold is a first movement sideways, in pixels, which a slider only uses to
	// recognize a drag.
	dragThreshold = 20
	// dragHold is the pause before a drag ends. Without it a list would go on by its
	// momentum, past rows that it then never shows.
	dragHold = 350 * time.Millisecond
)

// A gesture is a user's input that moves the content at a point left by DX pixels, and up by
// DY. scripts/gestures.js or scripts/sliders.js chooses it.
type gesture struct {
	Kind         string // "wheel", "touch", or "drag" with the mouse
	X, Y, DX, DY float64
}

// wheelEvent has both deltas, as the browser requires. The library's type leaves out a zero.
type wheelEvent struct {
	Type   input.DispatchMouseEventType `json:"type"`
	X      float64                      `json:"x"`
	Y      float64                      `json:"y"`
	DeltaX float64                      `json:"deltaX"`
	DeltaY float64                      `json:"deltaY"`
}

var dispatchWheelEvent = cdp.Command[wheelEvent, cdp.Empty]{Method: input.CommandDispatchMouseEvent}

// scrollByGesture scrolls a box that only a script can move, and reports whether there was one.
func (f *frame) scrollByGesture() (moved bool, err error) {
	for !moved {
		var next *gesture
		if err := f.do(&next, "nextGesture", nil); err != nil || next == nil {
			return false, err
		}
		if err := f.send(*next); err != nil {
			return false, err
		}
		if err := f.do(&moved, "finishGesture", nil); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (f *frame) send(g gesture) error {
	switch g.Kind {
	case "touch":
		return f.drag(g, f.touch)
	case "drag":
		return f.drag(g, f.holdMouse)
	}
	_, err := cdp.Call(f.ctx, f.tab.session, dispatchWheelEvent, wheelEvent{Type: input.DispatchMouseEventTypeMouseWheel, X: g.X, Y: g.Y, DeltaX: g.DX, DeltaY: g.DY})
	return err
}

// dragPhase is what a finger or the mouse's button does at a point.
type dragPhase int

const (
	dragStart dragPhase = iota
	dragMove
	dragEnd
)

func (f *frame) drag(g gesture, point func(phase dragPhase, x, y float64) error) error {
	if err := point(dragStart, g.X, g.Y); err != nil {
		return err
	}
	for _, part := range g.dragParts() {
		if err := point(dragMove, g.X-g.DX*part, g.Y-g.DY*part); err != nil {
			return err
		}
	}
	if err := backoff.Sleep(f.ctx, dragHold); err != nil {
		return err
	}
	return point(dragEnd, g.X-g.DX, g.Y-g.DY)
}

// dragParts returns how much of a drag is done after each movement.
func (g gesture) dragParts() (parts []float64) {
	if g.DX != 0 {
		parts = append(parts, dragThreshold/math.Abs(g.DX))
	}
	for i := range dragMoves {
		parts = append(parts, float64(i+1)/dragMoves)
	}
	return parts
}

func (f *frame) touch(phase dragPhase, x, y float64) error {
	event := input.DispatchTouchEventParams{Type: input.DispatchTouchEventTypeTouchMove, TouchPoints: []*input.TouchPoint{{X: x, Y: y}}}
	switch phase {
	case dragStart:
		event.Type = input.DispatchTouchEventTypeTouchStart
	case dragEnd:
		event.Type, event.TouchPoints = input.DispatchTouchEventTypeTouchEnd, []*input.TouchPoint{}
	}
	_, err := cdp.Call(f.ctx, f.tab.session, input.DispatchTouchEvent, event)
	return err
}

func (f *frame) holdMouse(phase dragPhase, x, y float64) error {
	event := input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseMoved, X: x, Y: y, Button: input.MouseButtonLeft, Buttons: 1}
	switch phase {
	case dragStart:
		event.Type, event.ClickCount = input.DispatchMouseEventTypeMousePressed, 1
	case dragEnd:
		event.Type, event.ClickCount, event.Buttons = input.DispatchMouseEventTypeMouseReleased, 1, 0
	}
	_, err := cdp.Call(f.ctx, f.tab.session, input.DispatchMouseEvent, event)
	return err
}
