package resolve

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A checker completes a Graph whose definitions have all been reached, and finds what is wrong with it.
type checker struct {
	*Graph
	defined map[Place]*Definition
	emit    target.Format
	log     *diag.Log
}

// checkDeclarations compares what each module of bitcode takes a symbol for with
// what it is. LLVM would link the two, and PTX has no way to express the result.
func (c *checker) checkDeclarations() error {
	var errs []error
	agrees := map[Place]bool{}
	for _, user := range c.Live {
		if user.code == nil {
			continue
		}
		for _, ref := range user.code.Globals {
			at := Place{user.Module, ref.Global}
			target := c.targets[at]
			if target == nil || target.Module == nil || target.Module == user.Module {
				continue
			}
			if _, known := agrees[at]; !known {
				agrees[at] = declaresAlike(at, target)
				errs = append(errs, checkSize(user, at, target))
			}
			if !agrees[at] {
				errs = append(errs, c.reconcile(user, at, target))
			}
		}
	}
	return diag.JoinDistinct(errs...)
}

// checkSize refuses a variable that is smaller than its user's own definition, which has lost to it.
func checkSize(user *Definition, at Place, target *Definition) error {
	declared, defined := at.dataSize(), Place{target.Module, target.Source}.dataSize()
	if at.Symbol().Binding < input.Weak || defined == 0 || declared <= defined {
		return nil
	}
	return Misdeclared(target.Name, fmt.Sprintf("as  %d bytes by %s (%s)", declared, user, user.Module.Short()),
		fmt.Sprintf("as   %d bytes in %s", defined, target.Module.Short()))
}

func declaresAlike(at Place, target *Definition) bool {
	declared := &at.Module.Bitcode.Globals[at.Index]
	switch isVariable := at.Symbol().Kind == input.Variable; {
	case isVariable != (target.Kind == input.Variable):
		return target.Module.Bitcode == nil // PTX's own linker checks
	case isVariable:
		return declared.Space() == llvmir.Generic || max(target.SpaceFor(declared), llvmir.GlobalMemory) == declared.Space()
	}
	return target.Module.Bitcode == nil || at.Module.Bitcode.Passed(at.Index).Equal(target.Module.Bitcode.Passed(target.Source))
}

// reconcile returns an error unless user can work with target as it has declared it.
func (c *checker) reconcile(user *Definition, at Place, target *Definition) error {
	by, in := fmt.Sprintf(" by %s (%s)", user, user.Module.Short()), " in "+target.Module.Short()
	if declared := &at.Module.Bitcode.Globals[at.Index]; at.Symbol().Kind == input.Variable && target.Kind == input.Variable {
		return Misdeclared(target.Name, "in  "+spaceName(declared.Space())+by, "in   "+spaceName(target.Space())+in)
	}
	// Apart, the two would be declared differently in PTX. Together, LLVM calls through a pointer.
	c.Indivisible = true
	defined, layout := target.Module.Bitcode.Passed(target.Source), user.Module.Bitcode.Layout()
	for call := range user.callsOf(at.Index) {
		called := call.Passed()
		if target.Kind == input.Variable {
			return Mismatch(target.Name, called.String()+by, "a variable"+in)
		}
		sameResult := passedAlike(layout, called.Result(), defined.Result())
		if defined.Kind != llvmir.FunctionType || !sameResult && call.Used() || !sameParams(layout, called, defined) {
			return Mismatch(target.Name, called.String()+by, defined.String()+in)
		}
		if !sameResult {
			user.bind(at.Index, Bound{Result: defined.Result()})
		}
		if !sameResult && called.Result().Kind != llvmir.VoidType {
			w := Mismatch(target.Name, called.String()+by, defined.String()+in)
			w.Message += ", but its result is not used"
			c.log.Warn(w)
		}
	}
	return nil
}

func spaceName(space llvmir.Space) string {
	switch space {
	case llvmir.Generic, llvmir.GlobalMemory:
		return "global memory"
	case llvmir.SharedMemory:
		return "shared memory"
	case llvmir.ConstantMemory:
		return "constant memory"
	}
	return fmt.Sprint("address space ", space)
}

// Misdeclared reports a variable that is declared otherwise than it is defined.
func Misdeclared(name, declared, defined string) *diag.Error {
	return &diag.Error{
		Message: "a declaration of " + text.Demangle(name) + " does not match its definition",
		Notes:   []string{"declared " + declared, "defined " + defined},
		Help:    "make the declaration agree with the definition",
	}
}

// Mismatch reports a call whose signature is not that of the definition.
func Mismatch(name, called, defined string) *diag.Error {
	return &diag.Error{
		Message: "a call of " + text.Demangle(name) + " does not match its definition",
		Notes:   []string{"called as   " + called, "defined as  " + defined},
		Help:    "make the declaration agree with the definition",
	}
}

func sameParams(layout llvmir.Layout, called, defined *llvmir.Type) bool {
	// C's f() is variadic to its caller, though it passes its arguments as any call does.
	return slices.EqualFunc(called.Params(), defined.Params(), func(a, b *llvmir.Type) bool { return passedAlike(layout, a, b) })
}

// passedAlike reports whether two types take the same room in a call. Compilers
// differ in how they spell a struct.
func passedAlike(layout llvmir.Layout, a, b *llvmir.Type) bool {
	words := func(t *llvmir.Type) uint64 { return (layout.Size(t) + 3) / 4 }
	return words(a) == words(b)
}
