package spider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/remote/program"
	"github.com/trawl/trawl/spider/internal/yamltree"
)

// commandWord is a word of a command: text in quotes, or else up to white space.
var commandWord = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)

// programStep is the part of a parser that a local program does.
type programStep struct {
	parser *program.Parser // nil until OpenPrograms
}

// readProgram reads a parser's command. It takes no vars, since a run's vars are stored.
func (c *parserCompiler) readProgram(p *parser, n *node, def *Definition) {
	if !c.local(n, "program") {
		return
	}
	before := len(c.problems)
	command := program.Command{Dir: filepath.Dir(c.File)}
	for _, entry := range list(n) {
		switch {
		case !c.scalar(entry):
		case strings.Contains(entry.Text, "${"):
			c.fail(entry, "a program's command takes no ${...}; pass the value in args, or let the program read its environment")
		case n.Kind == yamltree.List:
			command.Args = append(command.Args, entry.Text)
		default:
			command.Args = c.splitCommand(entry)
		}
	}
	if len(c.problems) == before && (len(command.Args) == 0 || command.Args[0] == "") {
		c.fail(n, "give the program and its arguments, as in program: python3 parser.py")
	}
	if def.Programs == nil {
		def.Programs, def.programSteps = map[string]program.Command{}, map[string]*programStep{}
	}
	p.program = &programStep{}
	def.Programs[p.name], def.programSteps[p.name] = command, p.program
}

func (c *parserCompiler) splitCommand(n *node) (args []string) {
	for _, word := range commandWord.FindAllStringSubmatch(n.Text, -1) {
		if bare := word[3]; bare != "" && (strings.ContainsAny(bare, `|&;<>"'`) || args == nil && strings.Contains(bare, "=")) {
			c.fail(n, "no shell reads this command, so %q cannot work; write a list, as in [sh, -c, 'COMMAND']", clip(bare))
		}
		args = append(args, word[1]+word[2]+word[3])
	}
	return args
}

// CheckPrograms names the Programs that are missing. It runs none.
func (d *Definition) CheckPrograms() (all error) {
	for _, name := range slices.Sorted(maps.Keys(d.Programs)) {
		if err := d.Programs[name].Check(); err != nil {
			all = errors.Join(all, fmt.Errorf("parser %q: %w", name, err))
		}
	}
	return all
}

// ProgramsDigest identifies the code of the Programs, or is "" if there are none. Add it
// to the spider's Revision, so that an incremental run notices a change in them.
func (d *Definition) ProgramsDigest() (digest string) {
	for _, name := range slices.Sorted(maps.Keys(d.Programs)) {
		digest += d.Programs[name].Digest()
	}
	return digest
}

// OpenPrograms lets the spider's parsers run their Programs, until the result is closed.
// Each has the spider's timeout for a page, and its standard error goes to log.
func (d *Definition) OpenPrograms(log *slog.Logger) (io.Closer, error) {
	if err := d.CheckPrograms(); err != nil {
		return nil, err
	}
	opened := programSet{}
	for name, step := range d.programSteps {
		command := d.Programs[name]
		key := fmt.Sprintf("%q", command.Args)
		if opened[key] == nil {
			parser, err := program.New(command, program.Config{Timeout: d.Spider.Limits.Timeout, Logger: log, Mask: d.Mask})
			if err != nil {
				return nil, fmt.Errorf("parser %q: %w", name, err)
			}
			opened[key] = parser
		}
		step.parser = opened[key]
	}
	return opened, nil
}

// programSet has a parser for each command. Parsers with one command share its processes.
type programSet map[string]*program.Parser

func (s programSet) Close() (all error) {
	for _, parser := range s {
		all = errors.Join(all, parser.Close())
	}
	return all
}

// run adds the program's output to that of the parser's rules.
func (s *programStep) run(ctx context.Context, p *page) error {
	if s.parser == nil {
		return &trawl.Error{Reason: "program not allowed", Err: errors.New("call the definition's OpenPrograms first")}
	}
	items, requests := len(p.out.Items), len(p.out.Requests)
	err := s.parser.Parse(ctx, p.Response, p.out)
	if err != nil || p.vault.empty() {
		return p.vault.maskError(err)
	}
	for i := items; i < len(p.out.Items); i++ {
		item := &p.out.Items[i]
		item.Data = p.masker().json(item.Data)
		item.Key, _ = p.vault.mask(item.Key)
	}
	for i := requests; i < len(p.out.Requests); i++ {
		p.masker().request(&p.out.Requests[i], p.Response)
	}
	for i, why := range p.out.Rejected {
		p.out.Rejected[i], _ = p.vault.mask(why)
	}
	return nil
}
