package weburl

import "testing"

func TestRoutes(t *testing.T) {
	page, _ := Parse("https://user@h.test/app?a=1#/old")
	page = page.WithRoute("#/old")
	for ref, want := range map[string]string{
		"#/shop?id=7": "#/shop?id=7", "x#!/a": "#!/a", "#!page=2": "#!page=2", "#/茶 1\n": "#/%E8%8C%B6%201", "#/%41": "#/%41",
		"#top": "", "#/": "", "#!": "", "#": "", "/a": "", "#a#/b": "",
	} {
		u := page.WithRoute(ref).Anonymous()
		if u.String() != "https://h.test/app?a=1"+want || u.Target() != "/app?a=1" {
			t.Errorf("%q gave %s, with the target %s", ref, u, u.Target())
		}
	}
	if same, _ := page.Resolve(""); same.Route() != "" {
		t.Errorf("a link has the route %s of its page", same.Route())
	}
}
