package cache

import (
	"strconv"
	"testing"
)

func TestKeepsWhatIsUsedWithinItsLimit(t *testing.T) {
	m := New[int](100)
	m.Put("used", 7, 1)
	for i := range 1000 {
		m.Put(strconv.Itoa(i), i, 1)
		if v, ok := m.Get("used"); !ok || v != 7 {
			t.Fatalf("after %d entries the one in use is %d, %v", i, v, ok)
		}
	}
	if _, ok := m.Get("0"); ok {
		t.Error("the oldest entry is still there")
	}
	if n := len(m.young) + len(m.old); n > 102 {
		t.Errorf("%d entries, over the limit", n)
	}
}
