// Package expression evaluates a spider's expressions, such as `split(value, "、")`.
//
// The library expr-lang/expr parses, compiles and runs them. Its operators and functions
// are replaced with ones that work on JSON values, keep numbers exact, pass null through
// and count their work. None of them reaches a file, the network, the environment or the
// clock. A run-time error names types but never quotes a value, which may be a secret.
//
// A value is nil, a bool, a string, a json.Number, a []any or a map[string]any.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// maxNodes bounds the names, literals, operators and calls in an expression.
const maxNodes = 1000

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	code       *vm.Program
	references []Reference
}

// Reference is a place where an expression reads a variable.
type Reference struct {
	Variable string
	Member   string // "age" in item.age and item["age"]; empty if it reads the variable in another way
	Offset   int    // in characters from the start of the source
}

// Mistake is the error of Compile.
type Mistake struct {
	Offset  int // in characters from the start of the source
	Message string
	// If the mistake is an unknown name, Name is that name and Known has the valid ones.
	Name  string
	Known []string
}

func (m *Mistake) Error() string { return m.Message }

// Compile compiles an expression that may read the given variables. Its error is a *Mistake.
func Compile(source string, variables ...string) (*Program, error) {
	if strings.TrimSpace(source) == "" {
		return nil, &Mistake{Message: "the expression is empty"}
	}
	config := conf.CreateNew()
	config.MaxNodes = maxNodes
	tree, err := parser.ParseWithConfig(source, config)
	if err != nil {
		return nil, syntaxMistake(err)
	}
	r := &rewriter{source: []rune(source), variables: variables, functions: functions(), config: config}
	tree.Node = r.rewrite(tree.Node)
	if r.mistake != nil {
		return nil, r.mistake
	}
	code, err := compiler.Compile(tree, config)
	if err != nil {
		return nil, syntaxMistake(err)
	}
	return &Program{code: code, references: r.references}, nil
}

func syntaxMistake(err error) *Mistake {
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		return &Mistake{Message: err.Error()}
	}
	message := strings.Replace(located.Message, "unexpected token EOF", "the expression is not complete", 1)
	message = strings.Replace(message, `unexpected token Operator("=")`, "write == to compare", 1)
	return &Mistake{Offset: located.From, Message: message}
}

// References returns each place where the expression reads a variable.
func (p *Program) References() []Reference { return p.references }

// Reads reports whether the expression reads a variable.
func (p *Program) Reads(variable string) bool {
	return slices.ContainsFunc(p.references, func(r Reference) bool { return r.Variable == variable })
}

// Run evaluates the expression. A variable that is not in the map is null. The result may
// share lists and objects with the variables, which Run never changes.
func (p *Program) Run(variables map[string]any) (any, error) {
	e := &evaluation{variables: variables}
	machine := vm.VM{MemoryBudget: maxWork / stepCost}
	result, err := machine.Run(p.code, e)
	if e.exceeded() {
		return nil, ErrLimit
	}
	if located, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("%s (at character %d of the expression)", located.Message, located.From+1)
	}
	if err != nil {
		return nil, err
	}
	if err := e.checkJSON(result, 0); err != nil {
		return nil, err
	}
	return result, nil
}

// IsTrue reports whether a value counts as true: all do but null, false, zero and empty ones.
func IsTrue(value any) bool {
	switch value := value.(type) {
	case nil:
		return false
	case bool:
		return value
	case string:
		return value != ""
	case []any:
		return len(value) > 0
	case map[string]any:
		return len(value) > 0
	}
	n, err := toRat(value)
	return err != nil || n.Sign() != 0
}
