package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/demosite"
	"github.com/trawl/trawl/internal/testing/testsite"
)

func TestEveryShopComesWithItsCity(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout, *site = out, testsite.Serve(t, demosite.Handler()).URL
	main()

	items, _ := os.ReadFile(out.Name())
	for text, want := range map[string]int{"\n": 36, `Street","city":`: 36, `"city":"Alderport"`: 6, `"city":"星野"`: 10} {
		if got := strings.Count(string(items), text); got != want {
			t.Errorf("%q comes %d times, want %d", text, got, want)
		}
	}
}
