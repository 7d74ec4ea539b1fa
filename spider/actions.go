package spider

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/web/action"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

var (
	// finalContains is the one extension of CSS that actions have.
	finalContains = regexp.MustCompile(`:contains\(("[^"]*"|'[^']*'|[^()"']*)\)\s*$`)
	quotedText    = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	notInBrowsers = regexp.MustCompile(`::|:(?i:contains|matches|haschild|input)`)
)

// actionForm is an action whose value is still a template.
type actionForm struct {
	trawl.Action
	value template
}

// actionCompiler compiles the browser actions of a request.
type actionCompiler struct{ *nodeReader }

// actions reads a request's actions. The result is nil only if n is.
func (c *actionCompiler) actions(n *node, in scope) []actionForm {
	if n == nil {
		return nil
	}
	if len(list(n)) > action.MaxActions {
		c.fail(n, "a request may have at most %d actions", action.MaxActions)
	}
	all := []actionForm{}
	for _, entry := range list(n) {
		all = append(all, c.action(entry, in))
	}
	return all
}

func (c *actionCompiler) action(n *node, in scope) (a actionForm) {
	if n.Kind != yamltree.Map {
		c.mismatch(n, "an action such as {scroll: end} or {click: button.more}")
		return a
	}
	before := len(c.problems)
	c.object(n, "an action", actionKeys)
	a.Action = trawl.Action{
		Scroll: c.text(n.Get("scroll")), Click: c.text(n.Get("click")), Fill: c.text(n.Get("fill")), Wait: c.text(n.Get("wait")),
		Press: c.choice(n.Get("press"), "key", action.Keys()), Optional: c.flag(n.Get("optional")),
		Times: c.repeatCount(n.Get("times")), Max: c.repeatCount(n.Get("max")),
	}
	if repeat := n.Get("repeat"); repeat != nil && repeat.Kind == yamltree.Number {
		c.fail(repeat, "repeat is true or false; for a number, write times: %s", clip(repeat.Text))
	} else {
		a.Repeat = c.flag(repeat)
	}
	if n.Get("fill") != nil {
		a.value = c.template(c.need(n, "value", "fill"), in)
	} else if value := n.Get("value"); value != nil {
		c.fail(value, "only fill has a value")
	}
	if len(c.problems) > before {
		return a
	}
	if err := action.Check(a.Action); err != nil {
		c.fail(n, "%v", err)
	} else if err := checkActionSelector(a.Action); err != nil {
		c.fail(cmp.Or(n.Get("scroll"), n.Get("click"), n.Get("fill"), n.Get("wait")), "%v", err)
	}
	return a
}

func (c *actionCompiler) repeatCount(n *node) int {
	count, _ := read(c.nodeReader, n, func(text string) (int, error) {
		count, err := strconv.Atoi(text)
		if err != nil || count < 1 || count > action.MaxRepeats {
			return 0, fmt.Errorf("give a whole number from 1 to %d", action.MaxRepeats)
		}
		return count, nil
	})
	return count
}

func checkActionSelector(a trawl.Action) error {
	selector := action.Selector(a)
	if selector == "" {
		return nil
	}
	_, notNumber := strconv.ParseFloat(selector, 64)
	switch {
	case notNumber == nil && a.Wait != "":
		return errors.New("give the time a unit, as in 2s or 500ms")
	case a.Scroll != "" && (notNumber == nil || slices.Contains([]string{"true", "bottom", "down", "top", "up", "page"}, selector)):
		return errors.New("write scroll: end, or the selector of the element that scrolls; times says how often")
	case strings.HasPrefix(selector, "/"):
		return errors.New(`an action takes CSS, not XPath; to find an element by its text, write button:contains("TEXT")`)
	}
	css := finalContains.ReplaceAllString(selector, "")
	if notInBrowsers.MatchString(quotedText.ReplaceAllString(css, "")) {
		return errors.New(`a browser does not know this selector; use plain CSS, which may end in one :contains("TEXT")`)
	}
	_, err := dom.CSS(selector)
	return err
}

// actionValues returns the templates of a request's actions as one.
func (r *requestForm) actionValues() (all template) {
	for _, a := range r.actions {
		all = append(all, a.value...)
	}
	return all
}

// fillActions returns a request's actions with their values filled in.
func (r *requestForm) fillActions(d *draft) (all []trawl.Action) {
	for _, a := range r.actions {
		a.Value = d.text(a.value, verbatim)
		all = append(all, a.Action)
	}
	return all
}

// inheritBrowser gives a request to a page's own parser what the page asked of the browser.
func (r *requestForm) inheritBrowser(req, page *trawl.Request) {
	req.Render = req.Render || page.Render
	req.WaitFor = cmp.Or(req.WaitFor, page.WaitFor)
	req.Capture = cmp.Or(req.Capture, page.Capture)
	if r.actions == nil {
		req.Actions = action.Inherited(page.Actions)
	}
}

// rendering returns the value of Definition.Rendering.
func (set *parserSet) rendering() map[string]trawl.Request {
	byParser := map[string]trawl.Request{}
	for _, p := range slices.Backward(set.all) {
		for _, rule := range slices.Backward(p.follows) {
			fixed := rule.form.fixed
			if _, constant := rule.form.actionValues().fixedStart(); constant && fixed.Render {
				d := rule.form.draft(nil)
				byParser[fixed.Parser] = trawl.Request{Render: true, WaitFor: fixed.WaitFor, Actions: rule.form.fillActions(&d), Capture: fixed.Capture}
			}
		}
	}
	return byParser
}

// typedText returns all that a request's actions fill in, for a search for placeholders.
func typedText(actions []trawl.Action) (text string) {
	for _, a := range actions {
		text += "\n" + a.Value
	}
	return text
}
