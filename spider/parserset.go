package spider

import "slices"

// parserSet is a spider's parsers while they are compiled, and the args that pass between them.
type parserSet struct {
	all     []*parser
	current *parser // the one being read
	argUses []argUse
}

// hasForeignCode reports whether a worker or a program does some of the parsing.
func (set *parserSet) hasForeignCode() bool {
	return slices.ContainsFunc(set.all, func(p *parser) bool { return p.remote || p.program != nil })
}

// handDown notes the args that a request gives a parser. If that is unknown, any
// parser may have been meant.
func (set *parserSet) handDown(to *parser, args []string) {
	targets := set.all
	if to != nil {
		targets = []*parser{to}
	}
	for _, p := range targets {
		for _, name := range args {
			p.args[name] = true
		}
	}
}

// argsUsedSince returns the args that were read after c.argUses had the length n.
func (set *parserSet) argsUsedSince(n int) (names []string) {
	for _, use := range set.argUses[n:] {
		names = append(names, use.name)
	}
	return names
}
