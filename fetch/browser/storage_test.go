package browser

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestStorageIsPassedOnButNotLeftInTheTab(t *testing.T) {
	t.Parallel()
	s, f := newSite(t), newFetcher(t, Config{Path: testserver.Chromium(t), Tabs: 1})
	leaves := fmt.Sprintf(`<script>localStorage.token = "\u8336"; localStorage.cache = "x".repeat(%d); sessionStorage.setItem("key", "v"); location = "/shows"</script>`, maxStorage)
	resp, err := f.Fetch(t.Context(), request(s.serve("/leaves", leaves), ""))
	want := &trawl.Storage{Local: map[string]string{"token": "茶"}, Session: map[string]string{"key": "v"}}
	if err != nil || !reflect.DeepEqual(resp.Storage, want) {
		t.Fatalf("got %+v, %v", resp, err)
	}
	req := request(s.serve("/shows", show+`<script>show(localStorage.token + " " + sessionStorage.getItem("key"))</script>`), "output")
	req.Storage = resp.Storage
	mustRender(t, f, req, "output", "茶 v")
	req.Storage = nil
	mustRender(t, f, req, "output", "undefined null")
}
