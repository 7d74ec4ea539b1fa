package expression

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
)

// loops are the functions whose second argument is evaluated for each element, as #.
var loops = []string{"map", "filter", "find", "any", "all"}

// A rewriter checks the names in a syntax tree, and turns its operators and functions into
// calls to ours. The library is left with literals, conditions, let and the loops.
type rewriter struct {
	source    []rune
	variables []string
	locals    []string // declared by let
	functions map[string]function
	config    *conf.Config

	references []Reference
	mistake    *Mistake // the first
}

func (r *rewriter) fail(at ast.Node, format string, args ...any) ast.Node {
	if r.mistake == nil {
		r.mistake = &Mistake{Offset: at.Location().From, Message: fmt.Sprintf(format, args...)}
	}
	return at
}

func (r *rewriter) unknown(at ast.Node, kind, name string, known []string) ast.Node {
	if r.mistake == nil {
		r.fail(at, "unknown %s %q", kind, name)
		r.mistake.Name, r.mistake.Known = name, known
	}
	return at
}

func (r *rewriter) rewrite(node ast.Node) ast.Node {
	switch n := node.(type) {
	case nil:
		return &ast.NilNode{}
	case *ast.NilNode, *ast.BoolNode, *ast.StringNode:
		return n
	case *ast.IntegerNode:
		return &ast.ConstantNode{Value: json.Number(strconv.Itoa(n.Value))}
	case *ast.FloatNode:
		return r.decimal(n)
	case *ast.IdentifierNode:
		return r.identifier(n, "")
	case *ast.PointerNode:
		return r.pointer(n)
	case *ast.ChainNode: // every member access passes null through, so ?. adds nothing
		return r.rewrite(n.Node)
	case *ast.MemberNode:
		return r.member(n)
	case *ast.SliceNode:
		return r.call(n, "[:]", function{nulls: true, call: slice}, r.rewriteAll(n.Node, n.From, n.To)...)
	case *ast.UnaryNode:
		return r.unary(n)
	case *ast.BinaryNode:
		return r.binary(n)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return r.function(n, name.Value, n.Arguments)
		}
		return r.fail(n, `a value has no methods; write split(value, ",") instead of value.split(",")`)
	case *ast.BuiltinNode:
		if slices.Contains(loops, n.Name) {
			return r.loop(n)
		}
		return r.function(n, n.Name, n.Arguments)
	case *ast.PredicateNode:
		return r.fail(n, "this function takes only a list; use map(list, ...) inside it")
	case *ast.ConditionalNode:
		n.Cond, n.Exp1, n.Exp2 = r.condition(n.Cond), r.rewrite(n.Exp1), r.rewrite(n.Exp2)
		return n
	case *ast.VariableDeclaratorNode:
		n.Value = r.rewrite(n.Value)
		r.locals = append(r.locals, n.Name)
		n.Expr = r.rewrite(n.Expr)
		r.locals = r.locals[:len(r.locals)-1]
		return n
	case *ast.ArrayNode:
		return r.call(n, "[]", function{nulls: true, call: newList}, r.rewriteAll(n.Nodes...)...)
	case *ast.MapNode:
		var entries []ast.Node
		for _, pair := range n.Pairs {
			pair := pair.(*ast.PairNode)
			entries = append(entries, r.rewrite(pair.Key), r.rewrite(pair.Value))
		}
		return r.call(n, "{}", function{nulls: true, call: newObject}, entries...)
	}
	return r.fail(node, "this syntax is not available in a spider")
}

// rewriteAll makes new nodes, and leaves the slice as it is.
func (r *rewriter) rewriteAll(nodes ...ast.Node) []ast.Node {
	rewritten := make([]ast.Node, len(nodes))
	for i, n := range nodes {
		rewritten[i] = r.rewrite(n)
	}
	return rewritten
}

// call returns a node that calls f with arguments that are already rewritten.
func (r *rewriter) call(at ast.Node, name string, f function, args ...ast.Node) ast.Node {
	id := strconv.Itoa(len(r.config.Functions))
	r.config.Functions[id] = &builtin.Function{Name: id, Func: func(args ...any) (any, error) {
		result, err := f.apply(args[0].(*evaluation), args[1:])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return result, nil
	}}
	env := &ast.IdentifierNode{Value: "$env"}
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: id}, Arguments: append([]ast.Node{env}, args...)}
	call.SetLocation(at.Location())
	return call
}

// decimal takes a literal's digits from the source, because a float64 may not hold them all.
func (r *rewriter) decimal(n *ast.FloatNode) ast.Node {
	digits := slices.DeleteFunc(slices.Clone(r.source[n.Location().From:n.Location().To]), func(c rune) bool { return c == '_' })
	exact, err := toRat(json.Number(digits))
	if err != nil {
		return r.fail(n, "%v", err)
	}
	return &ast.ConstantNode{Value: fromRat(exact, true)}
}

func (r *rewriter) identifier(n *ast.IdentifierNode, member string) ast.Node {
	switch {
	case n.Value == "null":
		return &ast.NilNode{}
	case slices.Contains(r.locals, n.Value):
		return n
	case !slices.Contains(r.variables, n.Value):
		return r.unknown(n, "name", n.Value, r.variables)
	}
	r.references = append(r.references, Reference{Variable: n.Value, Member: member, Offset: n.Location().From})
	return r.call(n, n.Value, function{call: func(e *evaluation, _ []any) (any, error) { return e.variables[n.Value], nil }})
}

func (r *rewriter) pointer(n *ast.PointerNode) ast.Node {
	switch n.Name {
	case "":
		return n
	case "index":
		return r.call(n, "#index", function{call: func(_ *evaluation, args []any) (any, error) { return fromInt(args[0].(int)), nil }}, n)
	}
	return r.fail(n, "unknown name #%s; use # or #index", n.Name)
}

func (r *rewriter) member(n *ast.MemberNode) ast.Node {
	variable, isVariable := n.Node.(*ast.IdentifierNode)
	name, isName := n.Property.(*ast.StringNode)
	if isVariable && isName {
		return r.call(n, "."+name.Value, function{call: member}, r.identifier(variable, name.Value), name)
	}
	return r.call(n, "[]", function{call: member}, r.rewriteAll(n.Node, n.Property)...)
}

func (r *rewriter) condition(n ast.Node) ast.Node {
	isTrue := func(_ *evaluation, args []any) (any, error) { return IsTrue(args[0]), nil }
	return r.call(n, "condition", function{nulls: true, call: isTrue}, r.rewrite(n))
}

func (r *rewriter) unary(n *ast.UnaryNode) ast.Node {
	if n.Operator == "not" || n.Operator == "!" {
		n.Node = r.condition(n.Node)
		return n
	}
	return r.call(n, n.Operator, operator(n.Operator), &ast.ConstantNode{Value: fromInt(0)}, r.rewrite(n.Node))
}

func (r *rewriter) binary(n *ast.BinaryNode) ast.Node {
	switch n.Operator {
	case "and", "&&", "or", "||":
		n.Left, n.Right = r.condition(n.Left), r.condition(n.Right)
		return n
	case "??":
		n.Left, n.Right = r.rewrite(n.Left), r.rewrite(n.Right)
		return n
	case "matches":
		return r.call(n, n.Operator, function{call: matches}, r.rewrite(n.Left), r.pattern(n.Right))
	}
	return r.call(n, n.Operator, operator(n.Operator), r.rewriteAll(n.Left, n.Right)...)
}

// pattern compiles a regex. It must be a literal, so that its mistakes are found now.
func (r *rewriter) pattern(n ast.Node) ast.Node {
	literal, ok := n.(*ast.StringNode)
	if !ok {
		return r.fail(n, "a regex must be written in quotes here; it cannot be computed")
	}
	compiled, err := compilePattern(literal.Value)
	if err != nil {
		return r.fail(n, "%v", err)
	}
	return &ast.ConstantNode{Value: compiled}
}

func (r *rewriter) function(at ast.Node, name string, args []ast.Node) ast.Node {
	f, ok := r.functions[name]
	switch {
	case !ok:
		return r.unknown(at, "function", name, append(slices.Sorted(maps.Keys(r.functions)), loops...))
	case len(args) < f.min || len(args) > f.max:
		return r.fail(at, "wrong number of arguments; write %s(%s)", name, f.usage)
	case name == "replaceRegex":
		return r.call(at, name, f, r.rewrite(args[0]), r.pattern(args[1]), r.rewrite(args[2]))
	}
	return r.call(at, name, f, r.rewriteAll(args...)...)
}

// loop rewrites map(LIST, BODY) as: let list = LIST; list == null ? null : map(list, BODY).
func (r *rewriter) loop(n *ast.BuiltinNode) ast.Node {
	list := r.call(n, n.Name, function{call: startLoop}, r.rewrite(n.Arguments[0]))
	body := n.Arguments[1].(*ast.PredicateNode)
	if n.Name == "map" {
		body.Node = r.rewrite(body.Node)
	} else {
		body.Node = r.condition(body.Node)
	}
	local := &ast.IdentifierNode{Value: "#list"} // no user can write this name
	n.Arguments[0] = local
	isNull := &ast.BinaryNode{Operator: "==", Left: local, Right: &ast.NilNode{}}
	return &ast.VariableDeclaratorNode{Name: local.Value, Value: list, Expr: &ast.ConditionalNode{Cond: isNull, Exp1: &ast.NilNode{}, Exp2: n}}
}
