package browser

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// listPage is the start of a page whose load() gives the next ten rows of /rows, up to 30.
const listPage = `<!doctype html><style>li {height: 150px; display: block}</style><script>
	let next = 0, more = true, busy = false;
	const row = name => Object.assign(document.createElement("li"), {textContent: name});
	async function load(query = "") {
		if (busy || !more) return [];
		busy = true;
		const page = await (await fetch("/rows?from=" + next + query)).json();
		[next, more, busy] = [next + 10, page.more, false];
		return page.rows;
	}
	const append = async query => list.append(...(await load(query)).map(row));
	const atEnd = e => e.scrollTop + e.clientHeight > e.scrollHeight - 5;
</script>`

func rowNames(from, to int) (names []string) {
	for i := from; i < to; i++ {
		names = append(names, fmt.Sprintf("this is row number %d", i))
	}
	return names
}

func newListSite(t *testing.T) *site {
	s := newSite(t)
	s.HandleFunc("/rows", func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("from"))
		if status, _ := strconv.Atoi(r.FormValue("fail")); status != 0 && from > 0 {
			w.WriteHeader(status)
			return
		}
		fmt.Fprintf(w, `{"more": %v, "rows": ["%s"]}`, from < 20, strings.Join(rowNames(from, from+10), `","`))
	})
	return s
}

func acting(url string, actions ...trawl.Action) *trawl.Request {
	return &trawl.Request{URL: url, Actions: actions, Timeout: 2 * time.Minute}
}

func TestActions(t *testing.T) {
	t.Parallel()
	f := newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 4})
	scroll, click := trawl.Action{Scroll: "end"}, trawl.Action{Click: `button:contains("more")`, Repeat: true}
	const endless = `<ul id=list></ul><script>append(); onscroll = () => atEnd(document.scrollingElement) && append(location.search.replace("?", "&"))</script>`
	const button = `<ul id=list></ul><button>Other</button><button onclick="append().then(() => this.hidden = !more)">Load more</button><script>append()</script>`

	for name, c := range map[string]struct {
		page    string
		actions []trawl.Action
		rows    int
		partial bool
	}{
		"a page":                   {endless, []trawl.Action{scroll}, 30, false},
		"one scroll is wanted":     {endless, []trawl.Action{{Scroll: "end", Times: 1}}, 20, false},
		"the limit is reached":     {endless, []trawl.Action{{Scroll: "end", Max: 1}}, 30, true},
		"a button":                 {button, []trawl.Action{click}, 30, false},
		"one click is wanted":      {button, []trawl.Action{{Click: click.Click, Times: 1}}, 20, false},
		"a button that is covered": {button + `<div style="position: fixed; inset: 0"></div>`, []trawl.Action{{Click: click.Click}}, 20, false},
		"a box that loads after a pause": {`<ul id=list style="height: 700px; overflow: auto"></ul><script>
			append(); list.onscroll = () => atEnd(list) && next == 10 && setTimeout(append, 3000)</script>`, []trawl.Action{scroll}, 20, false},
		"a virtualised list that reuses its elements": {`<div id=box style="height: 600px; overflow: auto"><ul id=list></ul></div><script>
			const all = [], pool = Array.from({length: 5}, () => list.appendChild(row("")));
			box.onscroll = async () => {
				if (atEnd(box)) all.push(...await load());
				const first = Math.min(Math.floor(box.scrollTop / 150), all.length - 5);
				list.style = "margin: 0; box-sizing: border-box; height: " + all.length * 150 + "px; padding-top: " + first * 150 + "px";
				pool.forEach((e, i) => e.textContent = all[first + i]);
			};
			load().then(rows => { all.push(...rows); box.onscroll() })</script>`, []trawl.Action{{Scroll: "#list"}}, 30, false},
		"a button that replaces the rows": {`<div><div id=list></div><div><b id=n></b><button onclick="turn()">more</button></div></div><script>
			const turn = async () => { const rows = await load(); if (rows.length) list.replaceChildren(...rows.map(row)); n.textContent = next };
			turn()</script>`, []trawl.Action{click}, 30, false},
		"a search": {`<select><option>black<option value=g>绿茶</select><input id=q value=old onkeydown="search(event)"><ul id=list></ul><script>
			const search = e => e.key == "Enter" && q.value == "茶" && document.querySelector("select").value == "g" && setTimeout(append, 1500)</script>`,
			[]trawl.Action{{Click: "#banner", Optional: true}, {Fill: "select", Value: "绿茶"}, {Fill: "#q", Value: "茶"}, {Press: "Enter"}}, 10, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			resp, err := f.Fetch(t.Context(), acting(newListSite(t).serve("/", listPage+c.page, "Content-Type", "text/html; charset=utf-8"), c.actions...))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for row := range resp.Find("li").All() {
				got = append(got, row.Text())
			}
			if fmt.Sprint(got) != fmt.Sprint(rowNames(0, c.rows)) || (resp.Partial != "") != c.partial {
				t.Errorf("got %q and Partial %q, want %d rows", got, resp.Partial, c.rows)
			}
		})
	}

	t.Run("failures", func(t *testing.T) {
		t.Parallel()
		s := newListSite(t)
		url := s.serve("/", listPage+endless+`<a href=/other>next</a>`)
		mustFail(t, f, acting(url+"?fail=403", scroll), "incomplete page", true)
		mustFail(t, f, acting(url, trawl.Action{Click: "a", Repeat: true}), "cannot click a", false)
		mustFail(t, f, acting(url, trawl.Action{Fill: "a", Value: "x"}), "cannot fill a", false)
		mustFail(t, f, acting(url, trawl.Action{Click: "a:nope"}), "bad selector", false)
		mustFail(t, f, acting(url, trawl.Action{Click: "a", Press: "Enter"}), "bad request", false)
	})

	t.Run("an element never appears", func(t *testing.T) {
		t.Parallel()
		req := acting(newSite(t).serve("/", "<button disabled>"), trawl.Action{Click: "button"})
		var err error
		// A busy machine may need more time for the page itself.
		for req.Timeout = time.Second; req.Timeout < 2*time.Minute; req.Timeout *= 2 {
			if _, err = f.Fetch(t.Context(), req); !strings.HasPrefix(fmt.Sprint(err), "timeout") {
				break
			}
		}
		if !strings.HasPrefix(fmt.Sprint(err), "cannot click button: the element is hidden or disabled") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("capture", func(t *testing.T) {
		t.Parallel()
		s := newListSite(t)
		s.serve("/old", `cb && cb({"rows": ["jsonp"]});`, "Content-Type", "text/javascript")
		req := acting(s.serve("/", listPage+`<script>cb = () => {}</script><script src=/old></script>`+endless), trawl.Action{Scroll: "end", Times: 1})
		req.Capture = "/rows|/old"
		resp, err := f.Fetch(t.Context(), req)
		rows := func(from int) string { return strings.Join(rowNames(from, from+10), `","`) }
		want := fmt.Sprintf("[{\"rows\": [\"jsonp\"]},\n{\"more\": true, \"rows\": [\"%s\"]},\n{\"more\": true, \"rows\": [\"%s\"]}]", rows(0), rows(10))
		if err != nil || resp.MediaType() != "application/json" || resp.Text() != want {
			t.Fatalf("got %+v, %v", resp, err)
		}
		req.Actions, req.Capture = nil, "/typo"
		if _, err := f.Fetch(t.Context(), req); err == nil || !strings.Contains(err.Error(), "loads JSON from "+s.URL+"/rows") {
			t.Errorf("got %v, want to be told what the page loads", err)
		}
	})

	t.Run("forms", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		s.HandleFunc("POST /deep/answer", func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `<!doctype html><a href=more>%s</a><button onclick="this.textContent = 'clicked'">x</button>`, r.FormValue("q"))
		})
		search := []trawl.Action{{Fill: "input", Value: "tea"}, {Press: "Enter"}, {Click: "button"}}
		resp, err := f.Fetch(t.Context(), acting(s.serve("/get", `<form action=/found target=_blank><input name=q></form>`), search...))
		if err != nil || resp.Header.Get("Location") != s.URL+"/found?q=tea" || resp.ActionsDone != 2 {
			t.Errorf("a GET gave %+v, %v", resp, err)
		}
		resp = mustRender(t, f, acting(s.serve("/post", `<form method=post action=/deep/answer><input name=q></form>`), search...), "body", "teaclicked")
		if links := resp.Links(); len(links) != 1 || links[0] != s.URL+"/deep/more" {
			t.Errorf("after a POST the links are %q", links)
		}
	})
}
