package link

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ir"
	"github.com/ptxlink/ptxlink/internal/pipeline/repair"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// checkDeclarations compares what each module of bitcode takes a symbol for with
// what it is. LLVM would link the two, and PTX has no way to express the result.
func (p *program) checkDeclarations() error {
	var errs []error
	layout, agrees := new(ir.Layout), map[place]bool{}
	for _, user := range p.live {
		if user.code == nil {
			continue
		}
		for _, ref := range user.code.Globals {
			at := place{user.module, ref.Global}
			target := p.targets[at]
			if target == nil || target.module == nil || target.module == user.module {
				continue
			}
			if _, known := agrees[at]; !known {
				agrees[at] = declaresAlike(at, target)
			}
			if !agrees[at] {
				errs = append(errs, p.reconcile(user, at, target, layout))
			}
		}
	}
	return joinDistinct(errs)
}

func declaresAlike(at place, target *definition) bool {
	declared := &at.module.bitcode.Globals[at.index]
	switch isVariable := at.symbol().kind == variable; {
	case isVariable != (target.kind == variable):
		return target.module.bitcode == nil // PTX's own linker checks
	case isVariable:
		return declared.Space() == ir.Generic || max(target.spaceFor(declared), ir.GlobalMemory) == declared.Space()
	}
	return target.module.bitcode == nil || at.module.bitcode.Passed(at.index).Equal(target.module.bitcode.Passed(target.source))
}

// reconcile returns an error unless user can work with target as it has declared it.
func (p *program) reconcile(user *definition, at place, target *definition, layout *ir.Layout) error {
	by, in := fmt.Sprintf(" by %s (%s)", user, user.module.short()), " in "+target.module.short()
	if declared := &at.module.bitcode.Globals[at.index]; at.symbol().kind == variable && target.kind == variable {
		return &Error{
			Message: "a declaration of " + target.String() + " does not match its definition",
			Notes:   []string{"declared in  " + spaceName(declared.Space()) + by, "defined in   " + spaceName(target.space()) + in},
			Help:    "make the declaration agree with the definition",
		}
	}
	// Apart, the two would be declared differently in PTX. Together, LLVM calls through a pointer.
	p.mustBeWhole = true
	defined := target.module.bitcode.Passed(target.source)
	for call := range user.callsOf(at.index) {
		called := call.Passed()
		if target.kind == variable {
			return mismatch(target.name, called.String()+by, "a variable"+in)
		}
		sameResult := passedAlike(layout, called.Result(), defined.Result())
		if defined.Kind != ir.FunctionType || !sameResult && call.Used() || !sameParams(layout, called, defined) {
			return mismatch(target.name, called.String()+by, defined.String()+in)
		}
		if !sameResult {
			user.bind(at.index, repair.Bound{Result: defined.Result()})
		}
		if !sameResult && called.Result().Kind != ir.VoidType {
			w := mismatch(target.name, called.String()+by, defined.String()+in)
			w.Message += ", but its result is not used"
			p.warn(w)
		}
	}
	return nil
}

func spaceName(space ir.Space) string {
	switch space {
	case ir.Generic, ir.GlobalMemory:
		return "global memory"
	case ir.SharedMemory:
		return "shared memory"
	case ir.ConstantMemory:
		return "constant memory"
	}
	return fmt.Sprint("address space ", space)
}

func mismatch(name, called, defined string) *Error {
	return &Error{
		Message: "a call of " + text.Demangle(name) + " does not match its definition",
		Notes:   []string{"called as   " + called, "defined as  " + defined},
		Help:    "make the declaration agree with the definition",
	}
}

func sameParams(layout *ir.Layout, called, defined *ir.Type) bool {
	// C's f() is variadic to its caller, though it passes its arguments as any call does.
	return slices.EqualFunc(called.Params(), defined.Params(), func(a, b *ir.Type) bool { return passedAlike(layout, a, b) })
}

// passedAlike reports whether two types take the same room in a call. Compilers
// differ in how they spell a struct.
func passedAlike(layout *ir.Layout, a, b *ir.Type) bool {
	words := func(t *ir.Type) uint64 { return (layout.Size(t) + 3) / 4 }
	return words(a) == words(b)
}

// checkVariables reports the variables that a GPU cannot have, and warns of
// those that will not be what their source says.
func (p *program) checkVariables() error {
	var errs []error
	for _, d := range p.live {
		switch g := d.global(); {
		case g.Kind != ir.Variable || p.Emit.isIR():
		case g.Name == "llvm.global_ctors", g.Name == "llvm.global_dtors", isRunAtStart(d.module.bitcode.Section(d.source)):
			p.warnOfConstructors(d)
		case g.ThreadLocal():
			errs = append(errs, d.refusal("it is thread-local, and a GPU has no thread-local variables",
				"make it a local variable, an array with an element for each thread, or an ordinary global (in D, __gshared)"))
		case !slices.Contains([]ir.Space{ir.Generic, ir.GlobalMemory, ir.SharedMemory, ir.ConstantMemory}, g.Space()):
			errs = append(errs, d.refusal("it is in "+spaceName(g.Space())+", where PTX allows no variable outside a function", "put it in global, shared or constant memory"))
		case g.Space() == ir.SharedMemory && !d.code.Undefined():
			errs = append(errs, p.checkSharedValue(d))
		}
	}
	return errors.Join(errs...)
}

func isRunAtStart(section string) bool {
	return slices.ContainsFunc([]string{".init_array", ".fini_array", ".ctors", ".dtors"}, func(name string) bool {
		return len(section) >= len(name) && section[:len(name)] == name
	})
}

func (p *program) warnOfConstructors(list *definition) {
	for _, d := range list.uses {
		if d.kind == function && d.module != nil {
			p.warn(&Error{
				Message: fmt.Sprintf("%s is a constructor or destructor, and nothing runs those on a GPU", d),
				Notes:   []string{"defined in  " + d.module.String()},
				Help:    "initialise its variables with constants, or call it from a kernel that you launch first",
			})
		}
	}
}

func (p *program) checkSharedValue(d *definition) error {
	const help = "leave it uninitialised, and have the kernel write it before a barrier"
	if image, err := d.module.bitcode.Image(d.source, new(ir.Layout)); err != nil || len(image.Pieces) > 0 {
		return d.refusal("it is in shared memory, which cannot have a first value", help)
	}
	p.warn(&Error{Message: d.String() + " is in shared memory, which does not start as zeros", Help: help})
	return nil
}

// findCycles marks the uses by which variables' initialisers lead back to themselves.
func (p *program) findCycles() {
	const open, closed = 1, 2
	state := map[*definition]uint8{}
	var visit func(d *definition)
	visit = func(d *definition) {
		state[d] = open
		for _, ref := range d.code.Globals {
			switch target := p.targets[place{d.module, ref.Global}]; {
			case target == nil || target.kind != variable || target.code == nil:
			case state[target] == open:
				d.bind(ref.Global, repair.Bound{ClosesCycle: true})
				target.foreign = true // LLVM will not see this use
			case state[target] == 0:
				visit(target)
			}
		}
		state[d] = closed
	}
	for _, d := range p.live {
		if d.kind == variable && d.code != nil && len(d.code.Globals) > 0 && state[d] == 0 {
			visit(d)
		}
	}
}
