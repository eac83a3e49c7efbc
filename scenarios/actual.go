package scenarios

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// actual writes an assertion, which has compiled, with the value of each side
// of its comparisons: "0.15 <= 0.16 (0.8 * 0.2)".
func actual(source string, values map[string]any) string {
	root, _, _ := parse(source)
	s := formatter{values: values}
	var sides []float64
	ast.Walk(&root, visitor(func(node *ast.Node) {
		if n, ok := (*node).(*ast.BinaryNode); ok && slices.Contains(comparisons, n.Operator) {
			for _, side := range []ast.Node{n.Left, n.Right} {
				if x, ok := s.evaluate(side).(float64); ok {
					sides = append(sides, x)
				}
			}
		}
	}))
	s.digits = digitsToTellApart(sides...)
	return s.condition(root).String()
}

// A formatter writes the values of an assertion's metrics to some significant digits.
type formatter struct {
	values map[string]any
	digits int
}

func (s formatter) condition(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.UnaryNode:
		return &ast.UnaryNode{Operator: n.Operator, Node: s.condition(n.Node)}
	case *ast.BinaryNode:
		if slices.Contains(comparisons, n.Operator) {
			return &ast.BinaryNode{Operator: n.Operator, Left: s.side(n.Left), Right: s.side(n.Right)}
		}
		left := s.condition(n.Left)
		if last, ok := chained(n); ok {
			return &ast.BinaryNode{Operator: last.Operator, Left: verbatim(left.String()), Right: s.side(last.Right)}
		}
		return &ast.BinaryNode{Operator: n.Operator, Left: left, Right: s.condition(n.Right)}
	}
	return s.side(node)
}

// chained returns the last comparison of a chain. The parser reads a < b < c as a < b && b < c.
func chained(n *ast.BinaryNode) (*ast.BinaryNode, bool) {
	last, isBinary := n.Right.(*ast.BinaryNode)
	before, ok := n.Left.(*ast.BinaryNode)
	if !ok || !isBinary || n.Operator != "&&" || !slices.Contains(comparisons, last.Operator) {
		return nil, false
	}
	if earlier, ok := chained(before); ok {
		before = earlier
	}
	return last, slices.Contains(comparisons, before.Operator) && before.Right.String() == last.Left.String()
}

// evaluate returns a side's value, or nil after a division by zero, which the other
// side of an "or" made harmless.
func (s formatter) evaluate(side ast.Node) any {
	program, err := compileExpression(side.String(), s.values)
	if err != nil {
		return nil
	}
	value, _ := expr.Run(program, s.values)
	if n, ok := value.(int); ok {
		return float64(n)
	}
	return value
}

// side gives a side's value and, if that comes from arithmetic on metrics, theirs.
func (s formatter) side(side ast.Node) ast.Node {
	working, value := s.substitute(side.String()), s.evaluate(side)
	switch {
	case value == nil:
		return verbatim(working)
	case len(identifiers(side)) == 0 || s.format(value) == working:
		return verbatim(s.format(value))
	}
	return verbatim(s.format(value) + " (" + working + ")")
}

// substitute writes an expression with values in place of its metrics.
func (s formatter) substitute(source string) string {
	root, _, err := parse(source)
	if err != nil {
		return source
	}
	ast.Walk(&root, visitor(func(node *ast.Node) {
		switch n := (*node).(type) {
		case *ast.FloatNode:
			*node = verbatim(number(n.Value))
		case *ast.IdentifierNode:
			if value, ok := s.values[n.Value]; ok {
				*node = verbatim(s.format(value))
			}
		}
	}))
	return root.String()
}

func (s formatter) format(value any) string {
	if x, ok := value.(float64); ok {
		return significant(x, s.digits)
	}
	return fmt.Sprint(value)
}

// verbatim returns a node that prints as text.
func verbatim(text string) ast.Node { return &ast.IdentifierNode{Value: text} }
