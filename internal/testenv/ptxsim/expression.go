package ptxsim

import (
	"go/constant"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// evaluate returns the number that a constant expression stands for. Only inline assembly has them.
func evaluate(o ptxir.Operand) ptxir.Operand { return number(textOf(o.Elements)) }

// evaluateAddress takes a name with any constant expression after it, such as [%rd1 + 4*2].
func evaluateAddress(o ptxir.Operand) ptxir.Operand {
	if len(o.Elements) < 3 || strings.TrimSpace(o.Elements[0].Text) != "[" {
		return o
	}
	base := o.Elements[1]
	base.Kind, base.Value = ptxir.Address, number("0"+strings.TrimSuffix(textOf(o.Elements[2:]), "]")).Value
	return base
}

func textOf(pieces []ptxir.Operand) string {
	var text strings.Builder
	for _, piece := range pieces {
		if piece.Symbol() == "WARP_SZ" {
			piece.Text = strconv.Itoa(warpSize)
		} else if piece.Kind != ptxir.Raw {
			fail(ErrUnsupported, "an expression has a name in it")
		}
		text.WriteString(piece.Text)
	}
	return text.String()
}

// number leaves the arithmetic to Go's constants. Go ranks shifts and bitwise operators
// otherwise than PTX does, so they may only be mixed with others through parentheses.
func number(text string) ptxir.Operand {
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, strings.ReplaceAll(text, "~", "^"))
	if err == nil && result.Value != nil && !dependsOnRank(text) {
		if result.Value.Kind() == constant.Float {
			x, _ := constant.Float64Val(result.Value)
			return ptxir.Operand{Kind: ptxir.Float, Text: strconv.FormatFloat(x, 'e', -1, 64)}
		} else if result.Value.Kind() == constant.Int {
			n, _ := constant.Uint64Val(constant.BinaryOp(result.Value, token.AND, constant.MakeUint64(ones(64))))
			return ptxir.Operand{Kind: ptxir.Integer, Value: int64(n)}
		}
	}
	fail(ErrUnsupported, "the expression %s", text)
	return ptxir.Operand{}
}

// dependsOnRank reports whether a shift or a bitwise operator is beside an operator of another kind.
func dependsOnRank(text string) bool {
	seen := []rune{0} // at each depth of parentheses
	for _, r := range text {
		last := len(seen) - 1
		switch {
		case r == '(':
			seen = append(seen, 0)
		case r == ')' && last > 0:
			seen = seen[:last]
		case strings.ContainsRune("+-*/%<>&|^", r):
			if strings.ContainsRune("+-*/%", r) {
				r = '+'
			}
			if seen[last] != 0 && seen[last] != r {
				return true
			}
			seen[last] = r
		}
	}
	return false
}
