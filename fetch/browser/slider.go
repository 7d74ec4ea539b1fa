package browser

import (
	"errors"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/action"
)

// advanceSliders takes the sliders of each scroll to their end, and reports whether any has
// brought new slides. Most are banners, which it leaves at another slide, so it comes after
// all actions and after the page has been read once.
func (p *performer) advanceSliders() (grown bool, err error) {
	for _, a := range p.visit.req.Actions {
		if a.Scroll == "" {
			continue
		}
		more, err := p.advanceSlidersOf(a)
		if err != nil {
			return false, err
		}
		grown = grown || more
	}
	return grown, nil
}

// sliderState is what the script knows of one scroll's sliders.
type sliderState struct {
	Grown bool // one has had new slides
	Stuck bool // the scroll names one that nothing has moved
}

func (p *performer) advanceSlidersOf(scroll trawl.Action) (grown bool, err error) {
	var found bool
	p.current = scroll
	p.allowStep()
	if err := p.page.do(&found, "findSliders", action.Selector(scroll)); err != nil || !found {
		return false, err
	}
	p.requests.setProgress(p.requests.actionsDone(), &scroll)
	requests := p.requests.requestCount()
	if err := p.repeat(func() (bool, error) { return p.slideForMore(requests) }); err != nil {
		return false, err
	}
	var state sliderState
	if err := p.page.do(&state, "sliderState", nil); err != nil {
		return false, err
	}
	if state.Stuck {
		p.partial = action.Name(scroll) + " cannot move this slider; click its button instead, with times"
	}
	return state.Grown, nil
}

// slideForMore advances the sliders until one has new slides, and reports whether one has.
// requests is how many the page had made before the first of them was touched.
func (p *performer) slideForMore(requests int) (more bool, err error) {
	for range maxScreens {
		sent, err := p.slideOnce()
		if err != nil {
			return false, err
		}
		var patience time.Duration
		if !sent {
			if patience, err = p.sliderPatience(requests); err != nil {
				return false, err
			}
		}
		_, err = p.poll(patience, func() (bool, error) {
			err := p.page.do(&more, "slidersFindMore", nil)
			return more, err
		})
		if err != nil || more || !sent {
			return more, err
		}
	}
	return true, nil
}

// slideOnce gives one input to a slider, and reports whether there was one that may move.
func (p *performer) slideOnce() (sent bool, err error) {
	var next *gesture
	p.allowStep()
	if err := p.page.do(&next, "nextSliderGesture", nil); err != nil || next == nil {
		return false, err
	}
	if err := errors.Join(p.beginStep(), p.page.send(*next)); err != nil {
		return false, err
	}
	// A slider begins to load when it is released, or when it has come to rest.
	if err := errors.Join(p.beginStep(), p.page.do(nil, "finishSliderGesture", nil)); err != nil {
		return false, err
	}
	return true, p.keepRows("scroll")
}

// sliderPatience returns how long to wait for more at the end. Sliders that have started no
// request and no timer have nothing to load.
func (p *performer) sliderPatience(requests int) (time.Duration, error) {
	running, err := p.timers(timerQuery{})
	if running == 0 && p.requests.requestCount() == requests {
		return 0, err
	}
	return endTime, err
}
