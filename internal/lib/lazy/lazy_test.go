package lazy

import "testing"

func TestRegexpIsCompiledOnceAndOnlyWhenUsed(t *testing.T) {
	Regexp(`(`) // compiling it would panic
	digits := Regexp(`\d+`)
	first := digits()
	if first.FindString("a12") != "12" || digits() != first {
		t.Error("the pattern is wrong, or was compiled twice")
	}
}
