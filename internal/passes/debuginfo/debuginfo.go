// Package debuginfo holds the passes that change only what a debugger or a profiler sees.
package debuginfo

import (
	"regexp"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
)

// Sanitizer gives each frame a linkage name, without which that tool has no name for it. And it describes
// a type of no size as a struct, since the tool crashes on a basic one when it comes to report a fault.
var Sanitizer = &pass.Pass{
	Name: "sanitizer", Kind: pass.DebugInfo,
	Summary: "describes functions and types as compute-sanitizer needs",
	Example: pass.Example{Before: `DW_TAG_base_type "()"`, After: `DW_TAG_structure_type "()"`},
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, Extract: func(c *llvmir.Extract) { c.LinkageNames, c.UnitsAsStructs = true, true }}},
}

// ComplexLocations is needed since ptxas takes the operands of DWARF operations that it does not know
// for operations, and then refuses the module: "Checked Data was Invalid".
var ComplexLocations = &pass.Pass{
	Name: "dwarf", Kind: pass.DebugInfo,
	Summary: "drops the locations of variables that ptxas would misread",
	Example: pass.Example{Before: "DW_OP_piece 16", After: "(no location)"},
	When:    func(t pass.Target) bool { return t.Debug == llvmir.FullDebug && !t.IR },
	Steps:   []pass.Step{{Stage: pass.BeforeOptimiser, On: pass.On(llvmir.DebugRecord), Instruction: dropComplexLocation}},
}

// UsersLines is needed since a fault in an inlined ptr::write is reported at a line of core, with no word of
// who called it, or in a debug build with a line of one file and the name of another. That hides
// the variables of such code, which LLVM would still read and store, so they go too.
var UsersLines = &pass.Pass{
	Name: "users-lines", Kind: pass.DebugInfo,
	Summary: "gives the standard library's inlined code its caller's line",
	Example: pass.Example{Before: ".loc ptr/mod.rs:1917", After: ".loc kernel.rs:9"},
	When:    func(t pass.Target) bool { return t.Debug != llvmir.NoDebug },
	Steps: []pass.Step{
		{Stage: pass.AfterOptimiser, Definition: locateAtUsersLines},
		{Stage: pass.AfterOptimiser, When: func(t pass.Target) bool { return t.Debug == llvmir.FullDebug }, Definition: (*pass.Site).DropHiddenVariables},
	},
}

// dropComplexLocation leaves a variable without a location, rather than with one
// that ptxas may misread. Only optimised code has such, such as a struct in pieces.
func dropComplexLocation(_ *pass.Site, in llvmir.Inst) {
	const deref, constu, swap, xderef, plusUconst, stackValue = 0x06, 0x10, 0x16, 0x18, 0x23, 0x9f
	for ops := in.Expression(); len(ops) > 0; ops = ops[1:] {
		switch op := ops[0]; {
		case (op == constu || op == plusUconst) && len(ops) > 1:
			ops = ops[1:]
		case op != deref && op != swap && op != xderef && op != stackValue:
			in.Remove()
			return
		}
	}
}

func locateAtUsersLines(s *pass.Site) {
	s.LocateAtCalls(func(file string) bool {
		file = strings.ReplaceAll(file, `\`, "/")
		return strings.Contains(file, "library/core/src/") || strings.Contains(file, "library/alloc/src/") || deviceCrate().MatchString(file)
	})
}

var deviceCrate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/ptxlink-device(-\d[^/]*)?/src/`) })
