package structured_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/web/structured"
)

func read(t *testing.T, page string) (structured.Object, error) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	return structured.Read(root, "https://user:secret@shop.test/tea/")
}

func check(t *testing.T, page, member, want string) {
	t.Helper()
	data, err := read(t, page)
	if err != nil {
		t.Fatal(err)
	}
	var wanted any
	decoder := json.NewDecoder(strings.NewReader(want))
	decoder.UseNumber()
	if err := decoder.Decode(&wanted); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(data[member], wanted) {
		got, _ := json.Marshal(data[member])
		t.Errorf("%s\n got %s\nwant %s", page, got, want)
	}
}

func script(text string) string { return `<script type="application/ld+json">` + text + `</script>` }

func TestJSONLD(t *testing.T) {
	for _, c := range [][2]string{
		{`{"a":12345678901234567890,"b":[true,null,1.50,"x",false]}`, `[{"a":12345678901234567890,"b":[true,null,1.50,"x",false]}]`},
		{`{"@context":"https://schema.org","@graph":[{"@type":["http://schema.org/A"]},{"@type":["A","schema:B"]}]}`, `[{"@type":"A"},{"@type":["A","B"]}]`},
		{`[{"a":1},[{"a":2}]]; {"a":3}}`, `[{"a":1},{"a":2},{"a":3}]`},
		{"//<![CDATA[\n{\"a\":1}\n//]]>", `[{"a":1}]`},
		{`<![CDATA[{"a":1}]]>`, `[{"a":1}]`},
		{`<!-- {"a":"b" /* note */} -->`, `[{"a":"b"}]`},
		{"{\"a\":\"x\ny\",\"b\":[1,,2,],}", `[{"a":"x\ny","b":[1,2]}]`},
		{"{\"a\":\"x\"\n\"b\": ,\"c\":007}", `[{"a":"x","b":null,"c":"007"}]`},
		{`{a: 'it\'s', b: "x"}`, `[{"a":"it's","b":"x"}]`},
		{`{"a":"He said "no", and "left"","b":"24" screen"}`, `[{"a":"He said \"no\", and \"left\"","b":"24\" screen"}]`},
		{`{"a":"\u8336\ud83c\udf75 \/ \& \\n"}`, `[{"a":"茶🍵 / & \\n"}]`},
		{`{"a":"Tom &amp; Jerry&#8217;s","b":"/?a=1&copy=2;"}`, `[{"a":"Tom & Jerry’s","b":"/?a=1&copy=2;"}]`},
		{`{&quot;a&quot;:&quot;b&quot;}`, `[{"a":"b"}]`},
		{`{"a":"cut off`, `[]`},
		{`{"a":[}`, `[]`},
		{strings.Repeat("[", 100_000), `[]`},
		{``, `[]`},
	} {
		check(t, script(c[0]), "jsonld", c[1])
	}
	check(t, script(`{broken`)+`<script type="Application/LD+JSON; charset=utf-8">{"a":1}</script><script>{"b":1}</script>`, "jsonld", `[{"a":1}]`)
}

func TestMicrodata(t *testing.T) {
	check(t, `<div itemscope itemtype="https://schema.org/Product" itemref="more">
		<h1 itemprop="name"> Green <b>tea</b> </h1><img itemprop="image" src="a.jpg"><img itemprop="image" data-src="/b.jpg">
		<p itemprop="offers" itemscope itemtype="http://schema.org/Offer"><span itemprop="price" content="12.50">12,50 €</span>
		<time itemprop="validFrom validThrough" datetime="2026-03-04">today</time></p>
		<p itemscope><a itemprop="url" href="#top">top</a></p></div>
		<p id="more"><meta itemprop="sku" content="7"></p>`, "microdata",
		`[{"@type":"Product","name":"Green tea","sku":"7","image":["https://shop.test/tea/a.jpg","https://shop.test/b.jpg"],
		"offers":{"@type":"Offer","price":"12.50","validFrom":"2026-03-04","validThrough":"2026-03-04"}},{"url":"https://shop.test/tea/#top"}]`)
	check(t, `<base href="/x/"><p itemprop="mainEntity" itemscope><a itemprop="url" href="y"></a>`, "microdata", `[{"url":"https://shop.test/x/y"}]`)
	check(t, `<div id=a itemprop=self itemscope itemref=a></div>`, "microdata", `[{"self":{}}]`)
}

func TestOpenGraph(t *testing.T) {
	check(t, `<meta property="og:title" content=" Tea "><meta name="OG:Title" content="Tea"><meta property="og:image" content="a">
		<meta property="og:image" content="b"><meta property="product:price:amount" content="1"><meta name="video" content="x">
		<meta property="og:url" content="">`, "opengraph", `{"title":"Tea","image":["a","b"],"product:price:amount":"1"}`)
}

func TestReferencesThatMultiplyAreRefused(t *testing.T) {
	page := `<p itemscope itemref="n0"></p>`
	for i := range 60 {
		page += fmt.Sprintf(`<p id=n%d itemprop=a itemscope itemref="n%d n%[2]d"></p>`, i, i+1)
	}
	if _, err := read(t, page); !errors.Is(err, structured.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

// Valid JSON gives what encoding/json gives, apart from the documented changes.
func FuzzJSONLD(f *testing.F) {
	f.Add(`["a", -1e3, {"b": "\u00e9\ud800\t", "": ""}, "", true]`)
	f.Add(`"a" "b`)
	f.Fuzz(func(t *testing.T, value string) {
		text := `{"v":` + value + `}`
		got := structured.JSONLD(&html.Node{FirstChild: &html.Node{Data: text}})
		var want structured.Object
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if !json.Valid([]byte(text)) || decoder.Decode(&want) != nil {
			return
		}
		changed := strings.ContainsAny(value, "&@") || strings.Contains(value, "schema") || strings.Count(value, "[") > 50
		if !changed && value == strings.ToValidUTF8(value, "") && !reflect.DeepEqual(got, []structured.Object{want}) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	})
}
