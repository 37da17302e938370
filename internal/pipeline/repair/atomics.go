package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/target"
)

// replaceCompilerFence makes no instruction, but no access to memory moves across it.
func replaceCompilerFence(_ *site, in llvmir.Inst) {
	if _, scope := in.Orderings(); scope == llvmir.ThreadScope {
		in.Replace().Assemble(llvmir.Asm{Constraints: "~{memory}"}, llvmir.Void)
	}
}

// fenceAtomic makes an atomic operation a relaxed one, between the fences that give it its ordering.
func fenceAtomic(s *site, in llvmir.Inst) {
	op, t := in.Opcode(), s.target
	orderings, scope := in.Orderings()
	fence := func(b llvmir.Builder, ordering llvmir.Ordering) {
		switch {
		case scope == llvmir.ThreadScope:
			b.Assemble(llvmir.Asm{Constraints: "~{memory}"}, llvmir.Void)
		case t.LLVM < 20:
			b.Call(b.Need("llvm.nvvm.membar.sys"), llvmir.Func(llvmir.Void))
		default:
			b.Fence(ordering, scope)
		}
	}
	switch {
	case op == llvmir.Fence:
		if t.LLVM < 20 {
			fence(in.Replace(), orderings[0])
		}
		return
	case t.SM >= 70 && (op == llvmir.CompareExchange && t.LLVM >= 21 || (op == llvmir.AtomicLoad || op == llvmir.AtomicStore) && t.LLVM >= 20):
		return
	}
	other := func(than llvmir.Ordering) bool {
		return slices.ContainsFunc(orderings, func(o llvmir.Ordering) bool { return o > llvmir.Relaxed && o != than })
	}
	if in.Relax(); slices.Contains(orderings, llvmir.Sequential) {
		fence(in.Before(), llvmir.Sequential)
	} else if other(llvmir.Acquire) {
		fence(in.Before(), llvmir.Release)
	}
	if other(llvmir.Release) && op != llvmir.AtomicStore {
		fence(in.After(), llvmir.Acquire)
	}
}

func askForWideAtomics(s *site, in llvmir.Inst) {
	t := in.Arg(1).Type
	if in.Opcode() == llvmir.AtomicLoad {
		t = in.Type()
	}
	switch {
	case t.Bits <= 64:
	case s.target.SM < 90 && !s.target.IR:
		s.Refusal, s.Help = "it has an atomic operation on 128 bits, which needs sm_90", "link with --arch sm_90 (in Rust, -C target-cpu=sm_90), or use narrower atomics"
	default:
		s.PTX = target.DecodePTX(84)
	}
}

func isAtomic(word string) bool { return strings.HasPrefix(word, "atom.") }

func widenAtomicScope(word string) func(*statement) {
	parts := strings.Split(word, ".")
	if !isAtomic(word) || hasAny(parts, "cta", "cluster", "gpu", "sys") {
		return nil
	}
	at := 1
	if hasAny(parts[:2], "relaxed", "acquire", "release", "acq_rel") {
		at++
	}
	return renameTo(strings.Join(slices.Insert(parts, at, "sys"), "."))
}

func hasAny(parts []string, words ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
}

// guardAtomic uses a load and a store where the address is in local memory,
// which no other thread can see.
func guardAtomic(word string) func(*statement) {
	parts := strings.Split(word, ".")
	if !isAtomic(word) || hasAny(parts, "global", "shared", "shared::cta", "shared::cluster") {
		return nil
	}
	typ := parts[len(parts)-1]
	bits := "b" + strings.TrimLeft(typ, "bfsu")
	if strings.HasSuffix(typ, "x2") {
		bits = "b32"
	}
	update := updateFor(parts, typ, bits)
	if update == "" {
		return nil
	}
	return func(s *statement) {
		operands := s.operands()
		if len(operands) < 3 {
			return
		}
		guard, space, test := "@%atomic_local ", "", ""
		if slices.Contains(parts, "local") {
			guard, space = "", ".local"
		} else {
			base, _, _ := strings.Cut(strings.Trim(operands[1], "[]"), "+")
			test = fmt.Sprintf("isspacep.local %%atomic_local, %s; @!%%atomic_local %s %s;\n\t  ", base, s.word, strings.Join(operands, ", "))
		}
		s.replace(strings.NewReplacer(
			"OLD", "%atomic_old", "NEW", "%atomic_new", "IF", "%atomic_if", "GUARD ", guard, "TEST", test, "BITS", bits, "SPACE", space,
			"RESULT", operands[0], "ADDRESS", operands[1], "FIRST", operands[2], "LAST", operands[len(operands)-1],
		).Replace("{ .reg .pred %atomic_local, IF; .reg .BITS OLD, NEW;\n\t  TEST" +
			"GUARD ldSPACE.BITS OLD, ADDRESS; " + update + " GUARD stSPACE.BITS ADDRESS, NEW; GUARD mov.BITS RESULT, OLD; }"))
	}
}

// updateFor returns the statements that make NEW from OLD and an atom's operands.
func updateFor(parts []string, typ, bits string) string {
	for _, op := range parts[1:] {
		switch op {
		case "add", "and", "or", "xor", "min", "max":
			return op + "." + typ + " NEW, OLD, FIRST;"
		case "exch":
			return "mov.BITS NEW, FIRST;"
		case "inc":
			return "setp.ge.u32 IF, OLD, FIRST; add.u32 NEW, OLD, 1; selp.b32 NEW, 0, NEW, IF;"
		case "dec":
			return "sub.u32 NEW, OLD, 1; min.u32 NEW, NEW, FIRST;"
		case "cas":
			if bits == "b128" {
				return "{ .reg .b64 %atomic_half<4>; mov.b128 {%atomic_half0, %atomic_half1}, OLD; mov.b128 {%atomic_half2, %atomic_half3}, FIRST; " +
					"setp.eq.b64 IF, %atomic_half0, %atomic_half2; setp.eq.and.b64 IF, %atomic_half1, %atomic_half3, IF; } mov.b128 NEW, OLD; @IF mov.b128 NEW, LAST;"
			}
			return "setp.eq.BITS IF, OLD, FIRST; selp.BITS NEW, LAST, OLD, IF;"
		}
	}
	return ""
}
