package spider

import (
	"fmt"

	"golang.org/x/net/html"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/internal/coverage"
	"github.com/trawl/trawl/internal/lib/plaintext"
	"github.com/trawl/trawl/internal/limits/work"
	"github.com/trawl/trawl/internal/web/content"
	"github.com/trawl/trawl/internal/web/dom"
	"github.com/trawl/trawl/internal/web/labels"
	"github.com/trawl/trawl/pdf"
)

// page is a response that a parser is reading. It builds a tree, or reads JSON,
// when a selector first needs it.
type page struct {
	*trawl.Response
	vault *vault
	args  map[string]any
	out   *trawl.Output

	work    *work.Meter // nil unless limited is running
	limiter limiter
	cache   readingCache
	reasons coverage.Reasons // nil in a crawl

	above     []entry     // the fields of the current item that have been read, for expressions
	heldNotes []fieldNote // if not nil, counts that wait until "where" has kept the item

	others          otherPages
	markedContinued bool // its request has continuedArg

	pairs       map[*html.Node]labels.Pairs
	structured  any
	lastLiteral struct {
		text  string
		value any
	}

	root     *dom.Node
	document *pdf.Document // that the page was made from, if any
	content  *content.Page // once it has been read
	decoded  jsonCache
	missed   []*meter
	matched  bool         // a field of the current item has read a value from the page
	linked   *dom.LinkSet // by the follow rule at hand
	draft    draft        // of that rule's request at hand
	// notJSON is why the whole page, which is markup, could not be read as JSON. readAsText
	// says that some rule has read it as markup or text, so that it need not be JSON.
	notJSON    error
	readAsText bool
	err        error // the first that fails the page
}

func newPage(resp *trawl.Response, charset string, v *vault, out *trawl.Output) *page {
	if resp.Charset == "" {
		resp.Charset = charset
	}
	v.learnAliases(resp.Header)
	p := &page{Response: resp, vault: v, out: out}
	p.limiter = limiter{Limits: work.LimitsFor(len(resp.Body)), err: &p.err}
	if resp.Request != nil && len(resp.Request.Args) > 0 {
		args, _ := decodeStrictly(string(resp.Request.Args))
		p.args, _ = args.(map[string]any) // args that are no object have no names
		p.markedContinued = p.args[continuedArg] == true
		delete(p.args, continuedArg)
	}
	return p
}

// release ends the use of the page's nodes.
func (p *page) release() {
	if p.root != nil {
		p.root.Release()
	}
}

func (p *page) masker() masker { return masker{p.vault, p.out} }

func (p *page) fail(reason, format string, args ...any) {
	if p.err == nil {
		p.err = &trawl.Error{Reason: reason, Err: fmt.Errorf(format, args...)}
	}
}

// A match is what a source found, and where further sources look: the whole page,
// a node or a JSON value.
type match struct {
	whole bool
	node  dom.Node
	value any

	element dom.Node // that the value is an attribute or a part of
	// bare says that there is nothing inside the value, so sources look at the page.
	bare bool

	row     *tableRow // that the node is
	isCell  bool      // the node is a label's value or a table's cell
	printed bool      // the value is text for people, although a JSONPath found it
}

func (m match) isNode() bool { return m.node != dom.Node{} }

// tree returns a match as markup. A JSON string or a text node may hold some.
func (p *page) tree(m match) (dom.Node, bool) {
	if m.isNode() && m.node.Name() == "" && !m.node.IsDocument() {
		m.value = m.node.RawText()
	}
	if text, ok := m.value.(string); ok {
		n, err := dom.Parser{Meter: p.work}.ParseFragment([]byte(text))
		return n, err == nil
	}
	if !m.whole {
		return m.node, m.isNode()
	}
	p.readAsText = true
	if p.root == nil {
		root, err := dom.Parser{Meter: p.work, Borrow: true}.ParseAs(p.MediaType(), p.UTF8())
		if p.root = &root; err != nil {
			p.fail("unreadable markup", "%w", err)
		}
	}
	return *p.root, *p.root != dom.Node{}
}

// json returns a match as JSON. An element or a string may hold some.
func (p *page) json(m match) (any, error) {
	if m.row != nil {
		return plain(m.row.object(p)), nil
	}
	if text, ok := m.value.(string); ok {
		return p.limiter.decode(text)
	}
	if !m.whole && !m.isNode() {
		return m.value, nil
	}
	value, known := p.decoded.values[m.node]
	if !known {
		var err error
		if m.whole {
			value, err = p.limiter.decode(p.Text())
		} else {
			text := m.node.RawText()
			p.decoded.makeRoom(len(text))
			value, err = p.limiter.decode(text)
		}
		if err != nil {
			value = err
		}
		p.decoded.put(m.node, value)
	}
	if err, failed := value.(error); failed {
		if m.whole && p.isMarkup() {
			p.notJSON = err
		}
		return nil, err
	}
	return value, nil
}

// checkJSON returns the error for markup that the rules have tried to read only as JSON.
// In place of an API's answer, that is a block page or a login form.
func (p *page) checkJSON() error {
	if p.notJSON == nil || p.readAsText {
		return nil
	}
	cause := fmt.Errorf("the parser reads only JSON, but the page is %s: %w", p.MediaType(), p.notJSON)
	return &trawl.Error{Reason: "bad JSON", Err: cause, Blocked: true}
}

func (p *page) isMarkup() bool { return p.IsHTML() || dom.IsXML(p.MediaType()) }

// textAs returns the text of a match from which a type is read.
func (p *page) textAs(m match, as string) string {
	markup, raw := as == "html" || as == "markdown", as == "pre" || as == "json" || as == "js"
	p.readAsText = p.readAsText || m.whole
	if m.whole && !markup && p.isMarkup() {
		m.node, _ = p.tree(m)
	}
	switch {
	case m.isNode() && markup && (m.node.Name() != "" || m.node.IsDocument()) && (as == "html" || !m.node.IsXML()):
		return m.node.HTML()
	case m.isNode() && (raw || markup): // a feed's description is markup written as text
		return m.node.RawText()
	case m.isNode():
		return m.node.Text()
	case m.whole:
		m.value = p.Text()
	}
	m.value = p.limiter.complete(m.value)
	if as == "text" {
		return plaintext.Collapse(textOf(m.value))
	}
	return textOf(m.value)
}
