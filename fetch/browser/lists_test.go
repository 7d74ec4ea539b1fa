package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

func mustList(t *testing.T, f *Fetcher, page string, actions []trawl.Action, want []string) {
	t.Helper()
	resp, err := f.Fetch(t.Context(), acting(newListSite(t).serve("/", listPage+page), actions...))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for row := range resp.Find("li").All() {
		got = append(got, row.Text())
	}
	if !slices.Equal(got, want) || resp.Partial != "" {
		t.Errorf("got %q and Partial %q, want %q", got, resp.Partial, want)
	}
}

// transformedBox is moved by move(), and loads when it is moved past its end.
const transformedBox = `<style>li {height: 80px}</style>
	<div id=box style="height: 700px; overflow: hidden" onclick="location = '/item'"><div id=list></div></div><script>
	let offset = 0, from = null;
	function move(by) {
		const end = list.offsetHeight - box.clientHeight;
		if (offset + by > end + 40) append();
		offset = Math.min(offset + by, end);
		list.style.transform = "translateY(" + -offset + "px)";
	}
	function dragBy(start, go, stop, y) {
		box.addEventListener(start, e => from = y(e));
		box.addEventListener(go, e => { if (from != null) { move(from - y(e)); from = y(e) } });
		box.addEventListener(stop, () => from = null);
	}
	append()</script>`

const strip = `<style>li {flex: 0 0 250px}</style><div id=list style="display: flex; overflow: auto"></div>`

func TestColumnsThatAreNotDrawnAreReported(t *testing.T) {
	t.Parallel()
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 2})
	const table = `<!doctype html><div id=box style="width: 600px; height: 300px; overflow: auto; position: relative"><div style="width: 3000px; height: 400px">
		<b>first</b><b id=last style="position: absolute; left: 2900px">%s</b></div></div><script>box.onscroll = () => { if (box.scrollLeft > 0) last.textContent = "last" }</script>`
	for drawn, isPartial := range map[string]bool{"": true, "old": false} {
		resp, err := f.Fetch(t.Context(), acting(s.serve("/table"+drawn, fmt.Sprintf(table, drawn)), trawl.Action{Scroll: "end"}))
		if err != nil || strings.Contains(resp.Partial, "sideways") != isPartial {
			t.Errorf("with %q in the last column: got %+v, %v", drawn, resp, err)
		}
	}
}

func TestLists(t *testing.T) {
	t.Parallel()
	f := newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 4})
	scroll := []trawl.Action{{Scroll: "end"}}
	for name, c := range map[string]struct {
		page    string
		actions []trawl.Action
		want    []string
	}{
		"a covered box that the wheel moves": {
			transformedBox + `<div style="position: fixed; inset: 0"></div><script>box.onwheel = e => move(e.deltaY)</script>`, scroll, rowNames(0, 30),
		},
		"a box that a finger moves": {
			transformedBox + `<script>dragBy("touchstart", "touchmove", "touchend", e => e.touches[0].clientY)</script>`, []trawl.Action{{Scroll: "#list"}}, rowNames(0, 30),
		},
		"a box that the mouse drags": {
			transformedBox + `<script>dragBy("mousedown", "mousemove", "mouseup", e => e.clientY)</script>`, scroll, rowNames(0, 30),
		},
		"a strip far down that loads when its last row is seen": {
			`<p style="height: 2000px"></p>` + strip + `<p style="height: 2000px"></p><script>
			const watcher = new IntersectionObserver(seen => seen.some(e => e.isIntersecting) && go());
			const go = () => append().then(() => { watcher.disconnect(); more && watcher.observe(list.lastChild) });
			go()</script>`, scroll, rowNames(0, 30),
		},
		"a virtualised strip that runs to the left": {`<div id=box dir=rtl style="width: 900px; overflow: auto"><div id=list style="display: flex; width: 9000px; box-sizing: border-box"></div></div>
			<style>li {flex: 0 0 300px}</style><script>
			(box.onscroll = () => {
				const first = Math.min(Math.floor(-box.scrollLeft / 300), 26);
				list.style.paddingRight = first * 300 + "px";
				list.replaceChildren(...[0, 1, 2, 3].map(i => row("this is row number " + (first + i))));
			})()</script>`, scroll, rowNames(0, 30)},
		"a virtualised list that has strips": {`<div id=box style="height: 600px; overflow: auto; overflow-anchor: none"><div id=list style="height: 3000px; box-sizing: border-box"></div></div><script>
			const card = n => "<div style='height: 500px'><li>this is row number " + n + "</li><div style='overflow: auto'><p style='width: 150%; height: 100px'></p></div></div>";
			let shown;
			(box.onscroll = () => {
				const first = Math.max(Math.min(Math.floor(box.scrollTop / 500) - 2, 2), 0);
				if (first != shown) list.innerHTML = [0, 1, 2, 3].map(i => card(first + i)).join("");
				shown = first;
				list.style.paddingTop = first * 500 + "px";
			})()</script>`, scroll, rowNames(0, 6)},
		"a carousel that comes round": {
			strip + `<script>append(); list.onscroll = () => { if (list.scrollLeft + list.clientWidth > list.scrollWidth - 5) list.scrollLeft = 0 }</script>`, scroll, rowNames(0, 10),
		},
		"a clipped text is not pressed": {
			`<div style="height: 200px; overflow: hidden" onmouseup="location = '/story'"><p style="height: 900px">story</div><ul id=list></ul><script>append()</script>`,
			scroll, rowNames(0, 10),
		},
		"equal rows in a virtualised list that is read twice": {`<button onclick="box.scrollTop = 0">top</button>
			<div id=box style="height: 600px; overflow: auto"><ul id=list></ul></div><script>
			const all = [..."aabcccccccccdab"], pool = Array.from({length: 5}, () => list.appendChild(row("")));
			(box.onscroll = () => {
				const first = Math.min(Math.floor(box.scrollTop / 150), all.length - 5);
				list.style = "margin: 0; box-sizing: border-box; height: " + all.length * 150 + "px; padding-top: " + first * 150 + "px";
				pool.forEach((e, i) => e.textContent = all[first + i]);
			})()</script>`, []trawl.Action{scroll[0], {Click: "button"}, scroll[0]}, strings.Split("aabcccccccccdab", "")},
		"equal rows on pages that come round again": {`<div><div id=list></div><button onclick="turn()">more</button></div><script>
			const pages = ["aabc", "deef", "ghai"], turn = () => list.replaceChildren(...[...pages[next++ % 3]].map(row));
			turn()</script>`, []trawl.Action{{Click: "button", Repeat: true}}, strings.Split("aabcdeefghai", "")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mustList(t, f, c.page, c.actions, c.want)
		})
	}
}
