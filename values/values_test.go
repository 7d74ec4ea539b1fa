package values_test

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/values"
)

func Example() {
	page := &trawl.Response{
		Header: http.Header{"Content-Type": {"text/html; charset=utf-8"}, "Date": {"Wed, 04 Mar 2026 07:00:00 GMT"}},
		Body:   []byte(`<p class="price"><del>$29</del> $19<sup>99</sup></p><p class="pay">1.5-2万</p><time>3小时前</time>`),
	}
	read := values.Reader{Zone: time.FixedZone("", 8*3600), Now: values.PageTime(page)}
	fmt.Println(read.Float(values.NumberText(page.Find(".price"))))
	fmt.Println(read.Date(page.Find("time").Text()))
	if pay, err := read.Range(page.Find(".pay").Text()); err == nil {
		fmt.Println(*pay.Min, *pay.Max)
	}
	// Output:
	// 19.99 <nil>
	// 2026-03-04T12:00:00+08:00 <nil>
	// 15000 20000
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]error{"sold out": values.ErrNone, "99999999999999999999": strconv.ErrRange} {
		if _, err := (values.Reader{}).Int(text); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
	if _, err := (values.Reader{}).Date("03/04/2026"); !errors.Is(err, values.ErrAmbiguous) {
		t.Errorf("without a locale: got %v", err)
	}
	if date, err := (values.Reader{Locale: "en-GB"}).Date("03/04/2026"); date != "2026-04-03" {
		t.Errorf("in en-GB: got %s, %v", date, err)
	}
	if _, err := (values.Reader{Locale: "German"}).Float("1"); err == nil {
		t.Error("a bad locale is accepted")
	}
}
