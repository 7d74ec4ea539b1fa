package address_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/conn/address"
)

func TestParse(t *testing.T) {
	a, err := address.Parse("X://ann:p@ss%2F@one,two:2,[::1],[::1]:4/%2f?key=a+b%26=&mode=FAST", "x")
	if err != nil {
		t.Fatal(err)
	}
	password, _ := a.User.Password()
	o := a.Options()
	got := append(a.HostPorts("9"), a.Scheme, a.User.Username(), password, a.Name(), o.Text("key"), o.Choice("mode", "slow", "fast"))
	want := []string{"one:9", "two:2", "[::1]:9", "[::1]:4", "x", "ann", "p@ss/", "/", "a+b&=", "fast"}
	if !slices.Equal(got, want) || o.Err() != nil {
		t.Errorf("got %q, %v; want %q", got, o.Err(), want)
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"y://host": "must start with x://", "x://": "HOST", "x://a,": "HOST", "x://host:": "HOST", "x://host:99999": "HOST", "x://a b": "HOST",
		"x://ann:p#w@host": "%23", "x://ann:p%w@host": "%25", "x://host/%": "%25", "x://host?n=1#2": "%23",
		"x://host?n": "name=value", "x://host?n=": "empty", "x://host?n=1&n=2": "twice", "x://host?n=-1": "above 0",
		"x://host?wait=5": "such as 30s", "x://host?on=no": "true, false", "x://host?m=1": `"m"; there are n, on, wait`,
	} {
		a, err := address.Parse(text, "x")
		if err == nil {
			o := a.Options()
			o.Count("n", 1)
			o.Duration("wait", 1)
			o.Off("on")
			err = o.Err()
		}
		if !errors.Is(err, address.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", text, err, want)
		}
	}
}
