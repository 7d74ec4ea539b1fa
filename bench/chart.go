//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

// The chart's measures, in pixels.
const (
	panelWidth = 420
	nameWidth  = 124
	barWidth   = 180
	rowHeight  = 24
	panelTop   = 34
	panelGap   = 44
)

// drawChart draws the manual's chart, once all of its races have been run.
func (b *bench) drawChart() error {
	const panels = 6
	if !b.docs || len(b.races) == 0 {
		return nil
	}
	if len(b.races) < panels {
		log.Print("The chart is not drawn: it needs map, scrape and the real pages from one run.")
		return nil
	}
	return os.WriteFile(filepath.Join(b.Repo, "docs/performance.svg"), chart(b.races), 0o644)
}

// chart draws a panel of bars for each race, two in a row. It has a background of its
// own, since a page's theme need not be the one that the reader's system reports.
func chart(races []race) []byte {
	var panels bytes.Buffer
	top := panelTop
	for pair := range slices.Chunk(races, 2) {
		var height int
		for i, r := range pair {
			height = max(height, drawPanel(&panels, r, 16+i*panelWidth, top))
		}
		top += height
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>Pages per CPU-second, by workload and crawler</title>
<style>
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.head { font-weight: 600 } .note { fill: #59636e } .paper { fill: #fff } .trawl { fill: #0969da } .peer { fill: #9aa4af }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .note { fill: #9198a1 } .paper { fill: #0d1117 } .trawl { fill: #4493f8 } .peer { fill: #656c76 }
}
</style>
<rect class="paper" width="100%%" height="100%%" rx="6"/>
<text class="note" x="16" y="24">Pages per CPU-second; more is better. Each panel has its own scale. In grey: how many times as fast trawl is.</text>
%[3]s</svg>
`, 2*panelWidth+16, top, &panels)
}

// drawPanel draws a race's bars, longest first, and returns the panel's height. It leaves
// out the fetch-only limit, which is no crawler.
func drawPanel(svg *bytes.Buffer, r race, x, top int) int {
	entries := slices.DeleteFunc(slices.Clone(r.entries), func(e entry) bool { return e.id == "fetch" })
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.CPU, b.CPU) })
	y := top + 20
	fmt.Fprintf(svg, `<text class="head" x="%d" y="%d">%s</text>`+"\n", x, y, r.title)
	for _, e := range entries {
		y += rowHeight
		class, note := "trawl", ""
		if e.id != "trawl" {
			class = "peer"
			note = fmt.Sprintf(`<tspan class="note" dx="6">trawl: %s×</tspan>`, r.times(r.entries[0], e.id))
		}
		width := barWidth * r.rate(e) / r.rate(entries[0])
		fmt.Fprintf(svg, `<text x="%d" y="%d">%s</text><rect class="%s" x="%d" y="%d" width="%.1f" height="16"/><text x="%.1f" y="%d">%s%s</text>`+"\n",
			x, y, e.name, class, x+nameWidth, y-13, width, float64(x+nameWidth+6)+width, y, grouped(r.rate(e)), note)
	}
	return len(entries)*rowHeight + panelGap
}
