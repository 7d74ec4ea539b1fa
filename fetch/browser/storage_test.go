package browser

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestStorageIsPassedOnButNotLeftInTheTab(t *testing.T) {
	t.Parallel()
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 1})
	cache := strings.Repeat("x", 5_000_000) // nearly the browser's quota
	leaves := fmt.Sprintf(`<script>localStorage.token = "\u8336"; localStorage.cache = "x".repeat(%d); sessionStorage.setItem("key", "v"); location = "/shows"</script>`, len(cache))
	resp, err := f.Fetch(t.Context(), request(s.serve("/leaves", leaves), ""))
	want := &trawl.Storage{Local: map[string]string{"token": "茶", "cache": cache}, Session: map[string]string{"key": "v"}, Databases: map[string]string{}}
	if err != nil || !reflect.DeepEqual(resp.Storage, want) {
		t.Fatalf("got %.500v, %v", fmt.Sprint(resp), err)
	}
	req := request(s.serve("/shows", show+`<script>show(localStorage.token + " " + sessionStorage.getItem("key") + " " + localStorage.cache?.length)</script>`), "output")
	req.Storage = resp.Storage
	mustRender(t, f, req, "output", "茶 v 5000000")
	req.Storage = nil
	mustRender(t, f, req, "output", "undefined null undefined")
}

// database is the start of a page whose opened gives its database, and result that of a request.
const database = `<script>
	const result = request => new Promise(resolve => request.onsuccess = () => resolve(request.result));
	const opening = indexedDB.open("app", 3), opened = result(opening);
	opening.onupgradeneeded = () => {
		opening.result.createObjectStore("users", {keyPath: "id", autoIncrement: true}).createIndex("byName", "name");
		opening.result.createObjectStore("values");
	};
	const store = async name => (await opened).transaction(name, "readwrite").objectStore(name);
</script>`

func TestIndexedDBIsPassedOn(t *testing.T) {
	t.Parallel()
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 1})
	resp, err := f.Fetch(t.Context(), request(s.serve("/leaves", database+`<script>(async () => {
		await result((await store("users")).add({name: "茶"}));
		await result((await store("values")).put([new Date(5), new Map([[1n, new Uint16Array([300])]]), new Blob(["blob"]), undefined], ["key", 1]));
		location = "/shows";
	})()</script>`), "output"))
	if err != nil {
		t.Fatal(err)
	}
	req := request(s.serve("/shows", show+database+`<script>(async () => {
		const user = await result((await store("users")).index("byName").get("茶"));
		if (!user) return show("guest");
		const [date, map, blob, none] = await result((await store("values")).get(["key", 1]));
		show([user.id, await result((await store("users")).add({})), date.getTime(), map.get(1n), await blob.text(), typeof none].join(" "));
	})()</script>`), "output")
	req.Storage = resp.Storage
	mustRender(t, f, req, "output", "1 2 5 300 blob undefined")
	req.Storage = nil
	mustRender(t, f, req, "output", "guest")
}

func TestALoginThatCannotBeCopiedIsReported(t *testing.T) {
	t.Parallel()
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 1})
	login := s.serve("/login", show+database+`<input><script>(async () => {
		const key = await crypto.subtle.generateKey({name: "AES-GCM", length: 128}, false, ["encrypt"]);
		await result((await store("values")).put(key, "key"));
		show("stored");
	})()</script>`)
	resp, err := f.Fetch(t.Context(), acting(login, trawl.Action{Wait: "output"}, trawl.Action{Fill: "input", Value: "ann"}))
	if err != nil {
		t.Fatal(err)
	}
	home := s.serve("/home", "<p>home")
	for waitFor, isPartial := range map[string]bool{"": true, "p": false} {
		req := request(home, waitFor)
		req.Storage = resp.Storage
		got, err := f.Fetch(t.Context(), req)
		if err != nil || strings.Contains(got.Partial, `database "app", which has a CryptoKey`) != isPartial {
			t.Errorf("waiting for %q: got %+v, %v", waitFor, got, err)
		}
	}
}
