package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"
)

// A tally counts fields, but for repairs and cpu.
type tally struct {
	broken   int // by a redesign
	repaired int // of those: the written rule is right on every page
	// removed fields were taken off the pages. For those that are reported, repair exits 1 and names them.
	removed, reported int
	// fixes were proposed. The wrong ones give a wrong value on any page, or are for a removed field.
	fixes, wrong int
	repairs      int
	cpu          time.Duration
}

type report struct {
	Fixes    []struct{ Rule, New string }
	Problems []struct{ Rule, Message string }
}

// A trial is a spider that is right about a site, and has a published run.
type trial struct {
	*site
	name, spider string
	fields       []string
	before       values
	verbose      bool
}

// newTrial returns nil if the spider is right about no field. The run has only the first pages.
func newTrial(s *site, name, spider string, pages int) (*trial, error) {
	s.current.Store(&s.original)
	if err := s.write("old.yaml", spider); err != nil {
		return nil, err
	}
	before, err := s.crawl("old.yaml", len(s.original), false)
	if err != nil {
		return nil, err
	}
	t := &trial{site: s, name: name, fields: s.rightFields(before), before: before}
	for field := range before[0] {
		if !slices.Contains(t.fields, field) {
			spider = regexp.MustCompile(`(?m)^( +)`+field+`:.*\n(?: {12,}.*\n)*|^ *key: .*\b`+field+`\b.*\n`).ReplaceAllString(spider, "")
		}
	}
	t.spider, _, _ = strings.Cut(spider, "\nexpect:") // which is for ten pages, and for all fields
	t.spider += "\n"
	if len(t.fields) == 0 {
		return nil, nil
	}
	if err := s.write("old.yaml", t.spider); err != nil {
		return nil, err
	}
	_, err = s.crawl("old.yaml", pages, true)
	return t, err
}

// changeValues changes a fifth of the values. With every third seed, their copies in the
// page's head, scripts and attributes stay as they were.
func (t *trial) changeValues(seed, page int, doc *html.Node) {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(redesign{}.hash(t.name, fmt.Sprint(page)))))
	for _, field := range t.fields {
		if value := t.before[page][field]; random.IntN(5) == 0 && value != "" {
			changeValue(doc, value, seed%3 == 0, random)
		}
	}
}

func (t *trial) repair(total *tally) (r report, err error) {
	if err := t.write("new.yaml", t.spider); err != nil {
		return r, err
	}
	output, cpu, err := t.run("repair", "new.yaml", "--job", "site", "--write", "--json")
	if err != nil {
		return r, err
	}
	total.repairs, total.cpu = total.repairs+1, total.cpu+cpu
	return r, json.Unmarshal(output, &r)
}

// redesigned repairs the spider after a redesign. The right values are those that the old
// spider gets from the old design with the changed values.
func (t *trial) redesigned(seed int, total *tally) error {
	if err := t.serve(func(page int, doc *html.Node) { t.changeValues(seed, page, doc) }); err != nil {
		return err
	}
	want, err := t.crawl("old.yaml", len(t.before), false)
	if err != nil {
		return err
	}
	err = t.serve(func(page int, doc *html.Node) {
		t.changeValues(seed, page, doc)
		redesign{seed}.apply(doc)
	})
	if err != nil {
		return err
	}
	unrepaired, err := t.crawl("old.yaml", len(want), false)
	if err != nil {
		return err
	}
	r, err := t.repair(total)
	if err != nil {
		return err
	}
	got, err := t.crawl("new.yaml", len(want), false)
	if err != nil {
		return err
	}
	for _, field := range t.fields {
		_, isBroken := t.differences(unrepaired, want, field)
		isWrong, differs := t.differences(got, want, field)
		isFixed := len(r.Problems) == 0 && r.fixes(field)
		total.broken += oneIf(isBroken != "")
		total.repaired += oneIf(isBroken != "" && differs == "")
		total.fixes += oneIf(isFixed)
		total.wrong += oneIf(isFixed && isWrong)
		if differs != "" {
			t.log(seed, field, r, "wrong=%t %s", isFixed && isWrong, differs)
		}
	}
	return nil
}

// withoutField repairs the spider after a redesign that removes one field.
func (t *trial) withoutField(seed int, total *tally) error {
	field := t.fields[seed%len(t.fields)]
	err := t.serve(func(page int, doc *html.Node) {
		if value := t.before[page][field]; value != "" {
			removeValue(doc, value, seed%4 < 2)
		}
		t.changeValues(seed, page, doc)
		if seed%5 != 0 { // otherwise a rule by position may now match the next value
			redesign{seed}.apply(doc)
		}
	})
	if err != nil {
		return err
	}
	r, err := t.repair(total)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(t.folder, "new.yaml"))
	isReported := string(text) == t.spider && slices.ContainsFunc(r.Problems, func(p struct{ Rule, Message string }) bool {
		return p.Rule == "item."+field || p.Rule == "page"
	})
	total.removed++
	total.reported += oneIf(isReported)
	total.fixes += oneIf(r.fixes(field))
	total.wrong += oneIf(r.fixes(field))
	if !isReported {
		t.log(seed, field, r, "removed, wrong=%t", r.fixes(field))
	}
	return err
}

func (r report) fixes(field string) bool {
	return slices.ContainsFunc(r.Fixes, func(fix struct{ Rule, New string }) bool { return fix.Rule == "item."+field })
}

// differences describes the first page on which a field differs, and reports whether it has a wrong value on any.
// It leaves out a page on which the old spider was wrong before the redesign.
func (t *trial) differences(got, want values, field string) (isWrong bool, first string) {
	for page := range slices.Backward(want) {
		if t.isAccepted(page, field, t.before[page][field]) && squeeze(got[page][field]) != squeeze(want[page][field]) {
			first = fmt.Sprintf("page %d has %.60q, want %.60q", page, got[page][field], want[page][field])
			isWrong = isWrong || got[page][field] != ""
		}
	}
	return isWrong, first
}

func (t *trial) log(seed int, field string, r report, format string, args ...any) {
	if !t.verbose {
		return
	}
	fmt.Printf("%s, seed %d, %s: %s\n", t.name, seed, field, fmt.Sprintf(format, args...))
	for _, fix := range r.Fixes {
		if fix.Rule == "item."+field {
			fmt.Println("    fix:", fix.New)
		}
	}
	for _, problem := range r.Problems {
		if problem.Rule == "item."+field || problem.Rule == "page" {
			fmt.Println("    problem:", problem.Message)
		}
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
