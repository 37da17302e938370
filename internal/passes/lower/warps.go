package lower

import (
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// Vote is needed since PTX 6.4 took away vote without .sync, and LLVM goes on printing it.
var Vote = &pass.Pass{
	Name: "vote", Kind: pass.Lower,
	Summary: "gives a vote that names no threads those that are active",
	Example: pass.Example{Before: "vote.ballot", After: "activemask; vote.sync.ballot"},
	When:    func(t pass.Target) bool { return t.SM >= 70 },
	Steps:   []pass.Step{{Stage: pass.Emitted, Function: synchroniseVotes}},
}

func synchroniseVotes(s pass.Function) {
	s.Body().Rewrite(func(in *ptxir.Statement, w *ptxir.Builder) {
		if in.Op.Name == "vote" && !in.Op.Has(".sync") && len(in.Operands) == 2 {
			w.Emit("vote.sync"+strings.Join(in.Op.Modifiers, ""), in.Operands[0], in.Operands[1], w.Compute(ptxir.B32, "activemask.b32"))
		}
	})
}
