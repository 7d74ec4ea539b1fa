package spider

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/limits/quantity"
)

// maxHostFaults is how many hosts a message names for one type of item.
const maxHostFaults = 10

// expectation is what a good run has of one type of item.
type expectation struct {
	itemType string
	least    int
	maxDrop  *float64
	filled   []fillRate
	eachHost bool
	rules    []*meter // that give the type
}

type fillRate struct {
	field *meter
	least float64
}

// expectCompiler compiles a spider's rules for the quality gate.
type expectCompiler struct {
	*nodeReader
	meters meterSet
}

// expectations returns the spider's Check, and the rules of the default gate that it replaces.
func (c *expectCompiler) expectations(n *node) (func(trawl.Yield, *trawl.Yield) error, trawl.Gate) {
	rules := map[string][]*meter{}
	for _, p := range c.parsers.all {
		for _, rule := range p.items {
			rules[rule.itemType] = append(rules[rule.itemType], rule.meter)
		}
	}
	types := slices.Sorted(maps.Keys(rules))
	var all []expectation
	for _, p := range c.pairs(n) {
		if !c.parsers.hasForeignCode() && c.choice(p.Key, "item type", types) == "" {
			continue
		}
		all = append(all, c.expectation(p.Key.Text, p.Value, rules[p.Key.Text]))
	}
	meters := c.meters
	return func(run trawl.Yield, lastGood *trawl.Yield) error {
		for _, m := range meters {
			m.sampled.Store(0) // the next run takes its own samples
		}
		var faults []string
		for _, e := range all {
			faults = append(faults, e.faults(run, lastGood)...)
			faults = append(faults, e.hostFaults(run, lastGood)...)
		}
		if faults == nil && types != nil && !slices.ContainsFunc(slices.Collect(maps.Values(run.Items)), func(n int64) bool { return n > 0 }) {
			faults = []string{"the spider declares items but found none" + blame(rules[types[0]], run)}
		}
		if faults == nil {
			return nil
		}
		return errors.New(strings.Join(faults, "\n"))
	}, c.gate(all)
}

func (c *expectCompiler) gate(expectations []expectation) trawl.Gate {
	gate := trawl.Gate{Selectors: map[string]string{}}
	for _, m := range c.meters {
		if m.labels != nil {
			gate.Selectors[m.In(nil).Name] = m.label()
		}
	}
	for _, p := range c.parsers.all {
		for _, rule := range p.items {
			for _, f := range rule.fields {
				if !f.readsPage() {
					gate.NotFromPage = append(gate.NotFromPage, f.path)
				}
			}
		}
	}
	for _, e := range expectations {
		gate.ByHost = gate.ByHost || e.eachHost
		if e.maxDrop != nil {
			gate.SkipCount = append(gate.SkipCount, e.itemType)
		}
		for _, want := range e.filled {
			if want.field != nil { // else it is a mistake
				gate.SkipFill = append(gate.SkipFill, want.field.In(nil).Name)
			}
		}
	}
	return gate
}

// hostFaults checks each start host by itself, if the expectation asks for that.
func (e expectation) hostFaults(run trawl.Yield, lastGood *trawl.Yield) (faults []string) {
	if !e.eachHost {
		return nil
	}
	for _, host := range slices.Sorted(maps.Keys(run.Hosts)) {
		var before *trawl.Yield
		if lastGood != nil {
			before = new(lastGood.Hosts[host])
		}
		for _, fault := range e.faults(run.Hosts[host], before) {
			faults = append(faults, "on "+host+", "+fault)
		}
	}
	if more := len(faults) - maxHostFaults; more > 0 {
		faults = append(faults[:maxHostFaults], fmt.Sprintf("and %d more like these", more))
	}
	return faults
}

func (c *expectCompiler) expectation(itemType string, n *node, rules []*meter) expectation {
	c.object(n, "expect for "+strconv.Quote(itemType), expectKeys)
	e := expectation{itemType: itemType, rules: rules, maxDrop: optional(c.nodeReader, n.Get("max_drop"), quantity.Share)}
	e.least, _ = read(c.nodeReader, n.Get("min"), quantity.AtLeast(0))
	e.eachHost = c.flag(n.Get("each_host"))
	prefix := coverage.ForField(itemType + ".").Hit
	var fields []string
	for _, counter := range slices.Sorted(maps.Keys(c.meters)) {
		if name, ok := strings.CutPrefix(counter, prefix); ok {
			fields = append(fields, name)
		}
	}
	for _, p := range c.pairs(n.Get("filled")) {
		least, _ := read(c.nodeReader, p.Value, quantity.Share)
		if fields != nil || rules == nil { // else the item's own mistake is the cause
			e.filled = append(e.filled, fillRate{c.meters[prefix+c.choice(p.Key, "field", fields)], least})
		}
	}
	return e
}

func (e expectation) faults(run trawl.Yield, lastGood *trawl.Yield) (faults []string) {
	count := run.Items[e.itemType]
	var before int64
	var then string
	if lastGood != nil {
		before = lastGood.Items[e.itemType]
		then = fmt.Sprintf("; the last published run had %d", before)
	}
	if drop := float64(before-count) / float64(max(1, before)); count < int64(e.least) {
		faults = append(faults, fmt.Sprintf("expected at least %d items of type %s but found %d%s%s", e.least, e.itemType, count, then, blame(e.rules, run)))
	} else if e.maxDrop != nil && drop > *e.maxDrop+1e-9 {
		faults = append(faults, fmt.Sprintf("the items of type %s dropped by %s to %d, and max_drop is %s%s%s",
			e.itemType, coverage.Percent(drop), count, coverage.Percent(*e.maxDrop), then, blame(e.rules, run)))
	}
	for _, want := range e.filled {
		now := want.field.In(run.Counters)
		if now.Tries == 0 || now.Share() >= want.least-1e-9 {
			continue
		}
		fault := fmt.Sprintf("the field %s (%s) is filled in %s of %d items, but %s is expected",
			now.Name, want.field.label(), coverage.Percent(now.Share()), now.Tries, coverage.Percent(want.least))
		if lastGood != nil && want.field.In(lastGood.Counters).Tries > 0 {
			fault += "; the last published run had " + coverage.Percent(want.field.In(lastGood.Counters).Share())
		}
		if now.Sample != "" {
			fault += "; it is empty on " + now.Sample
		}
		faults = append(faults, fault)
	}
	return faults
}

// blame names a rule that may be why items are missing: one that gives them and
// has missed, or else any that never matched.
func blame(rules []*meter, run trawl.Yield) string {
	var suspects []coverage.Rate
	for _, m := range rules {
		suspects = append(suspects, m.In(run.Counters))
	}
	for _, r := range append(suspects, coverage.IdleRules(run.Counters)...) {
		if r.Hits < r.Tries {
			text := fmt.Sprintf("; the rule %q matched nothing on %d of %d pages", r.Name, r.Tries-r.Hits, r.Tries)
			if r.Sample != "" {
				text += ", such as " + r.Sample
			}
			return text
		}
	}
	return ""
}
