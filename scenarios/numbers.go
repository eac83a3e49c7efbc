package scenarios

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
)

// decimals is where comparisons stop looking. It is finer than any price, and
// coarser than the error of floating point, so that 0.1 + 0.2 == 0.3 holds.
const decimals = 10

// What a compiled assertion calls roundOffOperand and finiteOperand. No metric can have these names.
const roundOffName, finiteName = "$roundOff", "$finite"

func roundOff(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', decimals, 64), 64) // it reads what it wrote
	return rounded
}

// number writes a value in full, as comparisons see it.
func number(x float64) string { return strconv.FormatFloat(roundOff(x), 'f', -1, 64) }

// significant writes a value to so many digits. It keeps the whole part, and the cents.
func significant(x float64, digits int) string {
	places := max(digits-1, digits-1-int(math.Floor(math.Log10(math.Abs(cmp.Or(x, 1))))))
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(roundOff(x), 'f', min(places, decimals), 64), 64) // it reads what it wrote
	return number(rounded)
}

// digitsToTellApart returns the fewest digits, from three, at which values that differ
// are written differently, so that a comparison reads as it came out.
func digitsToTellApart(values ...float64) int {
	distinct := func(digits int) int {
		written := map[string]bool{}
		for _, x := range values {
			written[significant(x, digits)] = true
		}
		return len(written)
	}
	digits := 3
	for distinct(digits) < distinct(decimals+1) {
		digits++
	}
	return digits
}

// guardOperands passes whatever is compared or rounded through roundOffOperand,
// and every quotient through finiteOperand.
func guardOperands(node *ast.Node) {
	wrap := func(name string, operand *ast.Node) {
		*operand = &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: []ast.Node{*operand}}
	}
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		for i := range n.Arguments {
			wrap(roundOffName, &n.Arguments[i])
		}
	case *ast.BinaryNode:
		if n.Operator == "/" {
			wrap(finiteName, node)
		} else if slices.Contains(comparisons, n.Operator) {
			wrap(roundOffName, &n.Left)
			wrap(roundOffName, &n.Right)
		}
	}
}

// operandTypes are the signatures of both guards, for expr's type checker.
var operandTypes = []any{new(func(bool) bool), new(func(float64) float64), new(func(int) int)}

// finiteOperand refuses what is no longer a number.
func finiteOperand(args ...any) (any, error) {
	if x, ok := args[0].(float64); ok && (math.IsNaN(x) || math.IsInf(x, 0)) {
		return nil, errors.New("the assertion divides by zero or overflows, so it has no answer; multiply the other side instead")
	}
	return args[0], nil
}

// roundOffOperand rounds a number off. Whole numbers, true and false need nothing.
func roundOffOperand(args ...any) (any, error) {
	value, err := finiteOperand(args...)
	if x, ok := value.(float64); ok {
		return roundOff(x), nil
	}
	return value, err
}
