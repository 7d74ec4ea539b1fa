package spider

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/linked"
	"github.com/trawl/trawl/internal/web/labels"
	"github.com/trawl/trawl/remote"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// parser is a trawl.Parser made of rules.
type parser struct {
	name    string
	charset string
	vault   *vault
	remote  bool
	pdf     bool         // it reads PDFs
	program *programStep // or nil
	folder  string       // for downloads
	blocks  conditions
	items   []*itemRule
	follows []*followRule

	linkedWays []*linkedWay // of its items
	labels     labels.Known // that its sources name

	args map[string]bool // that some request hands down to it
	// columns are the args that it declares itself, as for those of a start list.
	columns []string
}

// matchColumns lets a heading in another letter case stand for a column.
func (pr *parser) matchColumns(args map[string]any) {
	for _, name := range pr.columns {
		if _, exact := args[name]; exact {
			continue
		}
		for _, heading := range slices.Sorted(maps.Keys(args)) {
			if strings.EqualFold(heading, name) {
				args[name] = args[heading]
			}
		}
	}
}

// parserCompiler compiles the parsers and their rules.
type parserCompiler struct {
	*nodeReader
	sources  *sourceCompiler
	requests *requestCompiler
	fields   *fieldCompiler
	meters   meterSet

	blocks conditions // the spider's own retry_if
}

func (c *parserCompiler) readParsers(n *node, def *Definition) {
	pairs := c.pairs(n)
	if n != nil && n.Kind == yamltree.Map && len(pairs) == 0 {
		c.fail(n, "a spider needs at least one parser")
	}
	def.Spider.Parsers = map[string]trawl.Parser{}
	for _, pair := range pairs {
		p := &parser{name: pair.Key.Text, charset: c.requests.charset, vault: c.vault, args: map[string]bool{}}
		if c.parsers.all, def.Spider.Parsers[p.name] = append(c.parsers.all, p), p; p.name == "" {
			c.fail(pair.Key, "a parser needs a name")
		}
	}
	for i, pair := range pairs {
		c.parsers.current = c.parsers.all[i]
		c.readParser(c.parsers.current, pair.Value, def)
	}
	if len(pairs) > 0 {
		def.Spider.StartParser = c.parsers.all[0].name
		def.Columns = c.parsers.all[0].columns
	}
}

func (c *parserCompiler) readParser(p *parser, n *node, def *Definition) {
	c.object(n, "parser "+strconv.Quote(p.name), parserKeys)
	p.blocks = slices.Concat(c.blocks, c.sources.conditions(n.Get("retry_if"), "retry_if"))
	if c.flag(n.Get("once")) {
		def.Spider.Once = append(def.Spider.Once, p.name)
	}
	if p.remote = c.flag(n.Get("remote")); p.remote {
		if def.Spider.Parsers[p.name] = (remote.Parser{}); cmp.Or(n.Get("items"), n.Get("follow"), n.Get("retry_if"), n.Get("download"), n.Get("program")) != nil {
			c.fail(n.Get("remote"), "a remote parser has no items, follow, retry_if, download or program: its worker decides those")
		}
	}
	c.readProgram(p, n.Get("program"), def)
	p.columns = c.texts(n.Get("args"))
	c.parsers.handDown(p, p.columns)
	items := list(n.Get("items"))
	if folder := n.Get("download"); c.local(folder, "download") {
		items = c.downloadItems(p, n, items)
	}
	for _, item := range items {
		if rule := c.itemRule(item); rule != nil {
			if p.items = append(p.items, rule); rule.key == nil && !slices.Contains(def.Keyless, rule.itemType) {
				def.Keyless = append(def.Keyless, rule.itemType)
			}
		}
	}
	for i, follow := range list(n.Get("follow")) {
		if rule := c.followRule(follow, i); rule != nil {
			p.follows = append(p.follows, rule)
		}
	}
}

// checkArgs notes each arg that is read but never handed down.
func (c *templateReader) checkArgs() {
	unknown := c.parsers.hasForeignCode() // it may hand down anything
	for _, use := range c.parsers.argUses {
		if use.parser.args[use.name] || unknown || len(c.problems) > maxMistakes {
			continue
		}
		known := append(slices.Sorted(maps.Keys(use.parser.args)), use.own...)
		hint := suggest(use.name, known)
		if !strings.HasSuffix(hint, "?") {
			hint = "; add it to the args of those that lead here or, if it is a column of --urls, to the parser's own args"
		}
		if use.inTemplate {
			c.undefined(use.at, use.name, known)
		} else {
			c.fail(use.at, "no request passes the arg %q to parser %q%s", use.name, use.parser.name, hint)
		}
	}
}

// Parse implements trawl.Parser.
func (pr *parser) Parse(ctx context.Context, resp *trawl.Response, out *trawl.Output) error {
	resp, document, err := pr.convertPDF(ctx, resp)
	if err != nil {
		return err
	}
	p := newPage(resp, pr.charset, pr.vault, out)
	p.document = document
	defer p.release()
	p.others.source = linked.SourceOf(ctx)
	readers := linked.Readers(ctx)
	err = p.limited(ctx, func() error { return pr.read(p, readers) })
	if err != nil || pr.program == nil || readers != nil {
		return err
	}
	return pr.program.run(ctx, p)
}

func (pr *parser) applyRules(p *page) {
	for _, rule := range pr.items {
		rule.apply(p)
	}
	for _, rule := range pr.follows {
		rule.apply(p)
	}
	pr.markContinued(p)
}

// read parses a page. With readers, it is one that another page links to.
func (pr *parser) read(p *page, readers []string) error {
	pr.matchColumns(p.args)
	if err := pr.blocks.check(p); err != nil {
		return err
	}
	p.notJSON, p.readAsText = nil, false // how retry_if reads the page does not count
	if readers != nil {
		pr.readForOthers(p, readers)
	} else {
		pr.applyRules(p)
	}
	if err := p.checkJSON(); err != nil {
		p.err = err
	}
	if p.err == nil {
		for _, m := range p.missed {
			m.sample(p)
		}
	}
	return pr.vault.maskError(p.err)
}
