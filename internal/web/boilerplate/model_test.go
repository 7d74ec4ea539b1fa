package boilerplate

import (
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// After a change to the features, run bench/corpus/train.py.
func TestTheModelWasTrainedOnTheseFeatures(t *testing.T) {
	document, err := html.Parse(strings.NewReader("<p>a"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := len(Describe(document, Variant{}).Labels), builtIn().features; got != want {
		t.Errorf("there are %d features, and the model needs %d", got, want)
	}
}
