package examples_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/examples"
	"github.com/trawl/trawl/internal/learn"
)

func TestEachFormatGivesTheSameExamples(t *testing.T) {
	want := []learn.Example{{URL: "https://shop.example/1", Values: []learn.Value{
		{Field: "name", Value: "绿茶, loose"}, {Field: "price", Value: json.Number("19.99")}, {Field: "isbn", Value: "9780316125581"},
	}}}
	object := `{"name": "绿茶, loose", "url": "https://shop.example/1", "price": 19.99, "isbn": "9780316125581"}`
	for name, text := range map[string]string{
		"JSON Lines":     "\uFEFF" + object + "\r\n\r\n",
		"a JSON list":    "```json\n# my examples\n[\n" + object + "\n]\n```",
		"a crawl's item": `{"type":"x","url":"https://shop.example/1","data":{"name":"绿茶, loose","price":19.99,"isbn":"9780316125581"}}`,
		"CSV":            "url,name,price,isbn\nhttps://shop.example/1,\"绿茶, loose\",19.99,9780316125581\n",
		"a spreadsheet":  "\uFEFFMy examples;;;;\r\n\r\nname;URL;price;isbn;\r\n;;;;\r\n绿茶, loose;https://shop.example/1; 19.99 ;9780316125581;\r\n",
	} {
		if got, err := examples.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", name, got, err)
		}
	}
}

func TestAColumnWithTextIsAllText(t *testing.T) {
	got, err := examples.Read(strings.NewReader("url,size\nhttps://a.example/1,42\nhttps://a.example/2,XL\n"))
	if err != nil || got[0].Values[0].Value != "42" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "no examples",
		"name,price\nTea,5\n":                   `name the columns: "url"`,
		"url,name\nhttps://a.example/,Tea, 5\n": "line 2: it has 3 cells",
		"{\"url\": \"a.example\"}\n\n{\"url\": }": "line 3: not valid JSON",
		`["a.example"]`:    "must be an object",
		`{"a": 1, "a": 2}`: `"a" is given twice`,
	} {
		if _, err := examples.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestFlags(t *testing.T) {
	got, err := examples.FromFlags([]string{"name=a=b", "price=31", `name:="31"`})
	want := []learn.Example{
		{Values: []learn.Value{{Field: "name", Value: "a=b"}, {Field: "price", Value: json.Number("31")}}},
		{Values: []learn.Value{{Field: "name", Value: "31"}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
