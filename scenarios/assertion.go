package scenarios

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	exprfile "github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/cachecast/cachecast/internal/strictyaml"
)

const maxAssertion = 2000 // bytes

// Assertions use the part of expr's language that is about numbers. So none
// can loop, or read the clock.
var (
	comparisons = []string{"==", "!=", "<", "<=", ">", ">="}
	operators   = slices.Concat(comparisons, []string{"+", "-", "*", "/", "and", "&&", "or", "||"})
	functions   = []string{"abs", "min", "max", "floor", "ceil", "round"}

	errLanguage = errors.New("want only metrics, numbers, + - * /, comparisons, and, or, not, abs, min, max, floor, ceil and round")
)

// An assertion is a condition on metrics.
type assertion struct {
	text    string           // on one line
	node    *strictyaml.Node // nil unless it is in a file
	source  string
	metrics []metric
	program *vm.Program
}

// describe says which assertion an error is about.
func (a *assertion) describe(err error) error {
	if inner, ok := errors.AsType[*exprfile.Error](err); ok {
		err = errors.New(inner.Message) // without its drawing of the line
	}
	if a.node == nil {
		return fmt.Errorf("assertion %.200q: %w", a.text, err)
	}
	return locate(err, a.node)
}

// compile checks the source against the variants that there are.
func (a *assertion) compile(source string, variants groupings) error {
	a.source = source
	if len(source) > maxAssertion {
		return fmt.Errorf("an assertion may have at most %d bytes", maxAssertion)
	}
	if written := withUnit.FindString(quoted.ReplaceAllString(source, "")); written != "" {
		return fmt.Errorf("%.40s is not a plain number; want 0.8 for 80%%, and 5 for $5", written)
	}
	root, paths, err := parse(source)
	if err != nil {
		return fmt.Errorf("%s; want a condition such as baseline.hit_ratio >= 0.8", firstLine.FindString(err.Error()))
	}
	if ast.Find(root, unsupported) != nil {
		return errLanguage
	}
	samples := map[string]any{}
	for _, name := range identifiers(root) {
		m, err := resolve(name, paths[name], variants)
		if err != nil {
			return err
		}
		a.metrics, samples[name] = append(a.metrics, m), m.sample
	}
	if len(a.metrics) == 0 {
		return errors.New("no metric is named, so the traffic cannot change the answer; want one such as baseline.hit_ratio")
	}
	if ast.Find(root, boundsShareAboveOne) != nil {
		return errors.New("a share is from 0 to 1, so this cannot fail; want 0.1 for 10%")
	}
	a.program, err = compileExpression(source, samples)
	if err == nil && a.program.Node().Type() != reflect.TypeFor[bool]() {
		return errors.New("this is a number, not a condition; compare it, as in baseline.hit_ratio >= 0.8")
	}
	return err
}

var (
	firstLine = regexp.MustCompile(`.*`)
	quoted    = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	withUnit  = regexp.MustCompile(`\$[\d.]+|[\d.]+ ?%`)
	// shareName matches the metrics that are from 0 to 1.
	shareName = regexp.MustCompile(`(hit_ratio|_share|\.token_basis\.[a-z]+)$`)
)

// compileExpression compiles source, whose metrics have the types of values.
func compileExpression(source string, values map[string]any) (*vm.Program, error) {
	return expr.Compile(source, expr.Env(values), expr.Patch(pathJoiner{}), expr.Patch(visitor(guardOperands)),
		expr.Function(roundOffName, roundOffOperand, operandTypes...), expr.Function(finiteName, finiteOperand, operandTypes...),
		expr.Optimize(false))
}

// boundsShareAboveOne finds a percentage in place of a share, as in load.spilled_share < 10.
func boundsShareAboveOne(node ast.Node) bool {
	n, ok := node.(*ast.BinaryNode)
	if !ok {
		return false
	}
	low, high := n.Left, n.Right
	switch n.Operator {
	case "<", "<=":
	case ">", ">=":
		low, high = high, low
	default:
		return false
	}
	share, ok := low.(*ast.IdentifierNode)
	bound, err := strconv.ParseFloat(high.String(), 64)
	return ok && shareName.MatchString(share.Value) && err == nil && bound > 1
}

// evaluate checks the assertion on the measurements of the variants, by name.
func (a *assertion) evaluate(variants map[string]*measured) (Check, error) {
	check := Check{Assertion: a.text, Values: map[string]any{}}
	if a.node != nil {
		check.Line = a.node.Line
	}
	for _, m := range a.metrics {
		value, err := variants[m.variant].read(m)
		if err != nil {
			return check, a.describe(fmt.Errorf("%s has no value: %w", m.name, err))
		}
		check.Values[m.name] = value
	}
	held, err := expr.Run(a.program, check.Values)
	if err != nil {
		return check, a.describe(err)
	}
	check.Passed, check.Actual = held == true, actual(a.source, check.Values)
	return check, nil
}

// parse returns the tree of an expression in which each path, such as
// a.b["c"], is one identifier.
func parse(source string) (ast.Node, pathJoiner, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, nil, err
	}
	paths := pathJoiner{}
	ast.Walk(&tree.Node, paths)
	return tree.Node, paths, nil
}

// A pathJoiner turns member accesses into identifiers, and keeps each one's steps.
type pathJoiner map[string][]string

var word = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

func (paths pathJoiner) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if paths[n.Value] == nil {
			paths[n.Value] = []string{n.Value}
		}
	case *ast.MemberNode:
		parent, ok := n.Node.(*ast.IdentifierNode)
		step, isStep := stepOf(n.Property)
		if !ok || !isStep {
			return
		}
		name := parent.Value + "." + step
		if !word.MatchString(step) {
			name = parent.Value + "[" + strconv.Quote(step) + "]"
		}
		paths[name] = append(slices.Clip(paths[parent.Value]), step)
		ast.Patch(node, &ast.IdentifierNode{Value: name})
	}
}

func stepOf(property ast.Node) (string, bool) {
	switch p := property.(type) {
	case *ast.StringNode:
		return p.Value, true
	case *ast.IntegerNode:
		return strconv.Itoa(p.Value), true
	}
	return "", false
}

// isVariantName reports whether a metric's path can start with name.
func isVariantName(name string) bool {
	root, _, err := parse(name + ".hit_ratio")
	_, ok := root.(*ast.IdentifierNode)
	return err == nil && ok && word.MatchString(name)
}

func unsupported(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IdentifierNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.UnaryNode:
		return false
	case *ast.BinaryNode:
		return !slices.Contains(operators, n.Operator)
	case *ast.BuiltinNode:
		return !slices.Contains(functions, n.Name)
	}
	return true
}

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// identifiers returns the names in a tree, once each, from left to right.
func identifiers(root ast.Node) (names []string) {
	ast.Walk(&root, visitor(func(node *ast.Node) {
		if n, ok := (*node).(*ast.IdentifierNode); ok && !slices.Contains(names, n.Value) {
			names = append(names, n.Value)
		}
	}))
	return names
}
