package spider

import (
	"os"

	"github.com/trawl/trawl/spider/internal/yamltree"
)

type node = yamltree.Node

// compiler turns a tree into a Definition. It reads the spider's own settings, and has a type
// for each larger part. They all note each mistake and go on with a zero value, so that one
// reading finds them all. Their methods take a nil node for a key that is not there.
type compiler struct {
	*nodeReader
	sources  *sourceCompiler
	requests *requestCompiler
	fields   *fieldCompiler
	rules    *parserCompiler
	logins   *loginCompiler
	expect   *expectCompiler

	cookiesFile string
}

func newCompiler(opts Options) *compiler {
	if opts.Getenv == nil {
		opts.Getenv = os.LookupEnv
	}
	nodes := &nodeReader{&templateReader{
		Options: opts, vars: map[string]*variable{}, vault: &vault{getenv: opts.Getenv}, parsers: &parserSet{},
	}}
	meters := meterSet{}
	sources := &sourceCompiler{nodes}
	requests := &requestCompiler{nodeReader: nodes, browser: &actionCompiler{nodes}}
	fields := &fieldCompiler{nodeReader: nodes, sources: sources, requests: requests, meters: meters}
	rules := &parserCompiler{nodeReader: nodes, sources: sources, requests: requests, fields: fields, meters: meters}
	return &compiler{
		nodeReader: nodes, sources: sources, requests: requests, fields: fields, rules: rules,
		logins: &loginCompiler{nodeReader: nodes, sources: sources, requests: requests, fields: fields, rules: rules},
		expect: &expectCompiler{nodeReader: nodes, meters: meters},
	}
}
