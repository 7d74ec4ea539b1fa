package pdfium_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trawl/trawl/internal/testing/testpdf"
	"github.com/trawl/trawl/internal/testing/testserver"
	"github.com/trawl/trawl/pdf/internal/layout"
	"github.com/trawl/trawl/pdf/internal/pdfium"
)

var ample = pdfium.Limits{Memory: 256 << 20, StepTime: time.Hour}

func open(t *testing.T, data []byte, limits pdfium.Limits) *pdfium.File {
	t.Helper()
	file, err := pdfium.Open(t.Context(), data, limits)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Close)
	return file
}

func TestACompressionBombStopsAtTheMemoryLimit(t *testing.T) {
	// Each pair of bytes stands for 128 more of the same, so the content has 19 MB.
	bomb := testpdf.File{Pages: []string{strings.Repeat("\x81", 4600)}, Filter: "[/RunLengthDecode /RunLengthDecode]"}
	file := open(t, bomb.Bytes(), pdfium.Limits{Memory: 20 << 20, StepTime: time.Hour})
	if _, err := file.Page(t.Context(), 0); !errors.Is(err, pdfium.ErrMemory) {
		t.Errorf("got %v", err)
	}
}

// slow has a page that takes PDFium seconds.
var slow = testpdf.File{Pages: []string{"BT /Latin 1 Tf 600 700 Td " + strings.Repeat("(a) Tj -0.001 0 Td ", 300_000) + "ET"}}

func TestAnInterruptedFileFreesItsSlot(t *testing.T) {
	data := slow.Bytes()
	for range 5 { // more than the files that may be open at once
		file, err := pdfium.Open(t.Context(), data, ample)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if _, err := file.Page(ctx, 0); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
		file.Close()
	}
}

func TestAStepHasATimeLimit(t *testing.T) {
	file, err := pdfium.Open(t.Context(), slow.Bytes(), pdfium.Limits{Memory: ample.Memory, StepTime: time.Microsecond})
	if err == nil {
		defer file.Close()
		_, err = file.Page(t.Context(), 0)
	}
	if !errors.Is(err, pdfium.ErrTime) {
		t.Errorf("got %v", err)
	}
}

func TestEmbeddedFontsOfRealManuals(t *testing.T) {
	for name, want := range map[string]string{
		"debian-reference.zh-cn.pdf": "Debian参考手册",
		"debian-reference.ja.pdf":    "Debianリファレンス",
	} {
		data, err := os.ReadFile(testserver.Find(t, filepath.Join(filepath.Dir(testserver.ChineseReference), name)))
		if err != nil {
			t.Fatal(err)
		}
		page, err := open(t, data, ample).Page(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		var document layout.Document
		document.AddPage(page.Box, page.Chars)
		if blocks := document.Blocks(); len(blocks) == 0 || !strings.HasPrefix(blocks[0].Text, want) || page.Unmapped > 0 {
			t.Errorf("%s: got %v, with %d unmapped", name, blocks, page.Unmapped)
		}
	}
}
