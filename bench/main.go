//go:build unix

// Bench runs trawl and its peers side by side on sites that it serves on
// loopback, and prints the tables of docs/performance.md. It fails if the
// crawlers' results differ, or if trawl oversteps a politeness limit.
//
//	go -C bench run . [FLAG...] [PART...] [CONTESTANT...]
//
// The parts are map, scrape, map-tls, scrape-tls, real-scrape, real-markdown, wide and
// flat. To name none is to name all but flat, which takes long. The contestants are trawl,
// colly, colly-gc, spider-rs, scrapy, wget2 and fetch. To name none is to name all; trawl
// always takes part, since its result is what the others' must equal.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/trawl/trawl/bench/internal/rig"
)

var parts = []string{"map", "scrape", "map-tls", "scrape-tls", "real-scrape", "real-markdown", "wide", "flat"}

type bench struct {
	*rig.Rig
	runs       int
	root       string
	data       string
	trawl      string
	widePages  int
	tenMillion bool
	docs       bool

	parts       []string
	contestants []*contestant
	races       []race // those that have been run, for the chart
}

func main() {
	b := &bench{}
	flag.IntVar(&b.runs, "runs", 7, "how many times a contestant is measured on map, scrape and Markdown, unless its first run takes "+longRun.String())
	flag.StringVar(&b.root, "site", rig.JDKSite, "the folder, with an index.html, to serve for map and scrape")
	flag.StringVar(&b.data, "data", cmp.Or(os.Getenv("TEST_DATA"), "../../shared/data"), "the folder that has the real pages, as wcxb.tar.xz or unpacked")
	flag.StringVar(&b.trawl, "trawl", "", "the absolute path of a program to measure in place of a new build of trawl")
	flag.IntVar(&b.widePages, "wide-pages", 60, "pages on each host of the wide crawl")
	flag.BoolVar(&b.tenMillion, "ten-million", false, "run flat, with ten million pages in place of one million; it needs 10 GB of disk")
	flag.BoolVar(&b.docs, "docs", false, "write the figures into docs/performance.md, and draw its chart")
	flag.Parse()
	log.SetFlags(0)
	if err := b.run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(chosen []string) (err error) {
	if err := b.choose(chosen); err != nil {
		return err
	}
	if b.Rig, err = rig.New(); err != nil {
		return err
	}
	defer b.Close()
	if err := b.prepare(); err != nil {
		return err
	}
	for _, part := range []func() error{b.documentation, b.realPages, b.drawChart, b.wide, b.flat} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) choose(chosen []string) error {
	all := contestants()
	known := slices.Clone(parts)
	for _, c := range all {
		known = append(known, c.id)
	}
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no part or contestant %q; there are %s", name, strings.Join(known, ", "))
		}
	}
	if b.parts = slices.DeleteFunc(slices.Clone(parts), func(p string) bool { return !slices.Contains(chosen, p) }); len(b.parts) == 0 {
		b.parts = slices.DeleteFunc(slices.Clone(parts), func(p string) bool { return p == "flat" })
	}
	if b.tenMillion && !b.wants("flat") {
		b.parts = append(b.parts, "flat")
	}
	named := func(c *contestant) bool { return slices.Contains(chosen, c.id) }
	for i, c := range all {
		if named(c) {
			c.parts = nil
		}
		if i == 0 || named(c) || !slices.ContainsFunc(all, named) {
			b.contestants = append(b.contestants, c)
		}
	}
	if b.docs && (len(b.contestants) < len(all) || b.root != rig.JDKSite) {
		return errors.New("-docs needs every contestant, and the default site")
	}
	return nil
}

// prepare installs and builds what the chosen parts need.
func (b *bench) prepare() (err error) {
	if slices.Equal(b.parts, []string{"flat"}) {
		b.contestants = b.contestants[:1]
	}
	needs := []string{"sites", "extra/peers"}
	for _, c := range b.contestants {
		if c.setup != "" {
			needs = append(needs, c.setup)
		}
	}
	log.Print("installing and building the contestants")
	if err := b.Setup(needs...); err != nil {
		return err
	}
	b.contestants[0].program = b.trawl
	for _, c := range b.contestants {
		if c.folder != "" && c.program == "" {
			if c.program, err = b.Build(c.folder); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) wants(part string) bool { return slices.Contains(b.parts, part) }
