package optimize

import (
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// RowProducts makes up for LLVM's strength reduction, which the workaround wrong-address turns off.
var RowProducts = &pass.Pass{
	Name: "row-products", Kind: pass.Optimize,
	Summary: "shares the products that address the rows of a matrix",
	Example: pass.Example{Before: "(y+1)*w; (y+2)*w", After: "y*w + w; y*w + 2*w"},
	When:    func(t pass.Target) bool { return t.LLVM == 22 && pass.Optimises(t) },
	Steps:   []pass.Step{{Stage: pass.AfterOptimiser, Definition: shareProducts}},
}

// shareProducts turns (y+k)*w into y*w + k*w where there are several for one y and
// w, as for the rows of a stencil. LLVM then computes y*w once.
func shareProducts(s *pass.Site) {
	const fewest = 3
	type factors struct{ y, w uint32 }
	type product struct {
		in      llvmir.Inst
		y, k, w llvmir.Value
	}
	var products []product
	count := map[factors]int{}
	for op, in := range s.Instructions() {
		if op != llvmir.Multiply || in.Type().Kind != llvmir.IntegerType || in.Type().Bits != 64 {
			continue
		}
		for i := range 2 {
			op, sum := s.Source(in.Arg(i))
			if op != llvmir.Add {
				continue
			}
			if _, constant := s.Integer(sum.Arg(1)); constant {
				p := product{in, sum.Arg(0), sum.Arg(1), in.Arg(1 - i)}
				p.y.Type, p.k.Type, p.w.Type = in.Type(), in.Type(), in.Type()
				products = append(products, p)
				count[factors{p.y.Number(), p.w.Number()}]++
				break
			}
		}
	}
	for _, p := range products {
		if count[factors{p.y.Number(), p.w.Number()}] >= fewest {
			b := p.in.Replace()
			b.Add(b.Multiply(p.y, p.w), b.Multiply(p.w, p.k))
		}
	}
}
