package browser

import (
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// slider shows three slides from the one at index. A drag calls the page's own slideBy.
const slider = `<style>li {flex: 0 0 300px}</style><p style="height: 800px"></p>
	<div id=box style="width: 900px; overflow: hidden" onclick="location = '/item'"><div id=list style="display: flex"></div></div><script>
	let index = 0, from;
	function slideTo(to, count) {
		index = Math.min(to, count - 3);
		list.style.transform = "translateX(" + -300 * index + "px)";
	}
	function dragBy(start, stop, x) {
		box.addEventListener(start, e => from = x(e));
		addEventListener(stop, e => slideBy(Math.round((from - x(e)) / 300)));
	}
	const byFinger = () => dragBy("touchstart", "touchend", e => e.changedTouches[0].clientX);</script>`

func TestSliders(t *testing.T) {
	t.Parallel()
	f := newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 4})
	const loading = `<script>
		function slideBy(n) {
			slideTo(index + n, list.children.length);
			if (index == list.children.length - 3) append();
		}
		append()</script>`
	scroll := trawl.Action{Scroll: "end"}
	for name, c := range map[string]struct {
		page   string
		action trawl.Action
		rows   int
	}{
		"one that loads more at its end": {loading + `<script>byFinger()</script>`, scroll, 30},
		"one that only the mouse drags, and that takes a release for a click": {
			loading + `<script>dragBy("mousedown", "mouseup", e => e.clientX); box.onmouseup = () => location = "/item"</script>`, trawl.Action{Scroll: "#box", Times: 1}, 20,
		},
		"one that draws only the slides near the screen": {`<script>
			function slideBy(n) {
				slideTo(index + n, 16);
				list.style.paddingLeft = 300 * index + "px";
				list.replaceChildren(...[0, 1, 2, 3, 4, 5].filter(i => index + i < 16).map(i => row("this is row number " + (index + i))));
			}
			slideBy(0); byFinger()</script>`, scroll, 16},
		"a banner that loops and counts down is read as it was": {`<script>
			function slideBy(n) {
				for (let i = 0; i < n; i++) list.append(list.firstChild);
				for (const slide of list.children) slide.replaceChildren(slide.firstChild, String(performance.now()));
			}
			append(); byFinger()</script>`, scroll, 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mustList(t, f, slider+c.page, []trawl.Action{c.action}, rowNames(0, c.rows))
		})
	}

	t.Run("rows that a click has replaced stay when the page is read again", func(t *testing.T) {
		t.Parallel()
		const paged = `<div><ul id=pages></ul><button onclick="turn()">more</button></div><script>
			let at = 0;
			const turn = () => pages.replaceChildren(...[at++, at++, at++].map(i => row("this is row number " + (20 + i))));
			turn(); byFinger()</script>`
		mustList(t, f, slider+loading+paged, []trawl.Action{{Scroll: "#box", Times: 1}, {Click: "button", Times: 1}}, rowNames(0, 26))
	})

	t.Run("one that is named and does not move is reported", func(t *testing.T) {
		t.Parallel()
		url := newListSite(t).serve("/", listPage+slider+`<script>append()</script>`)
		resp, err := f.Fetch(t.Context(), acting(url, trawl.Action{Scroll: "#list"}))
		if err != nil || !strings.Contains(resp.Partial, "cannot move this slider") {
			t.Errorf("got %+v, %v", resp, err)
		}
	})
}
