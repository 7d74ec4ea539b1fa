package values

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/trawl/trawl/internal/testing/suites"
)

// TestPrices scores Float on the examples of scrapinghub/price-parser. A refusal is
// right where the label is null, and otherwise neither right nor wrong.
func TestPrices(t *testing.T) {
	lines, err := os.ReadFile(filepath.Join(suites.Dir(t), "prices.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var right, refused, wrong int
	for line := range bytes.Lines(lines) {
		var row struct {
			Text  string
			Value *float64
		}
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		digits, err := Float(row.Text, Locale{})
		got, _ := strconv.ParseFloat(digits, 64) // 0 if it was refused
		switch {
		case err != nil && row.Value == nil, err == nil && row.Value != nil && math.Abs(got-*row.Value) < 1e-9:
			right++
		case err != nil:
			refused++
			t.Logf("refused %q: %v", row.Text, err)
		default:
			wrong++
			t.Logf("wrong: %s for %s", digits, bytes.TrimSpace(line))
		}
	}
	all := right + refused + wrong
	t.Logf("%d prices: %d right, %d refused, %d wrong", all, right, refused, wrong)
	if all == 0 || right*100 < all*95 || wrong*200 > all {
		t.Error("want at least 95% right and at most 0.5% wrong")
	}
}
