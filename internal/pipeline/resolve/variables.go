package resolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// checkVariables reports the variables that a GPU cannot have, or that would not be what their source says.
func (c *checker) checkVariables() error {
	var errs []error
	for _, d := range c.Live {
		switch g := d.Global(); {
		case g.Kind != llvmir.Variable || c.emit.IsIR() || d.IsTable():
		case g.Name == "llvm.global_ctors", g.Name == "llvm.global_dtors", isRunAtStart(d.Module.Bitcode.Section(d.Source)):
			errs = append(errs, refuseConstructors(d)...)
		case g.ThreadLocal():
			errs = append(errs, d.Refusal("it is thread-local, and a GPU has no thread-local variables",
				"make it a local variable, an array with an element for each thread, or an ordinary global (in D, __gshared)"))
		case !slices.Contains([]llvmir.Space{llvmir.Generic, llvmir.GlobalMemory, llvmir.SharedMemory, llvmir.ConstantMemory}, g.Space()):
			errs = append(errs, d.Refusal("it is in "+spaceName(g.Space())+", where PTX allows no variable outside a function", "put it in global, shared or constant memory"))
		case d.isFoldedConstant():
			errs = append(errs, d.Refusal("the host can write it by name, but it is immutable, so the compiler has folded its first value into the code",
				"if the host writes it, make it a static mut or use ptxlink_device::constant!; if not, take no_mangle off it (in C, make it static)"))
		}
	}
	return diag.JoinDistinct(errs...)
}

func isRunAtStart(section string) bool {
	return slices.ContainsFunc([]string{".preinit_array", ".init_array", ".fini_array", ".ctors", ".dtors"}, func(name string) bool {
		return strings.HasPrefix(section, name)
	})
}

func (d *Definition) onlyReturns() bool {
	if d.code == nil {
		return false
	}
	for op := range d.code.Instructions() {
		if op != llvmir.DebugRecord {
			return false
		}
	}
	return true
}

func refuseConstructors(list *Definition) (errs []error) {
	for _, d := range list.Uses {
		if d.Kind == input.Function && d.Module != nil && !d.onlyReturns() {
			errs = append(errs, &diag.Error{
				Message: fmt.Sprintf("%s is a constructor or destructor, and nothing runs those on a GPU", d),
				Notes:   []string{"defined in  " + d.Module.String()},
				Help:    "initialise its variables with constants, or make it an ordinary function and call it from a kernel that you launch first",
			})
		}
	}
	return errs
}

// isFoldedConstant reports whether a marker has put d in constant memory under a name that is for the host, though it is immutable.
func (d *Definition) isFoldedConstant() bool {
	s, g := d.Symbol(), d.Global()
	return s.Marker != nil && d.Space() == llvmir.ConstantMemory && g.Constant && !g.SetOutside() && s.Keep && s.Binding >= input.Weak
}

// findCycles marks the uses by which variables' initialisers lead back to themselves.
func (c *checker) findCycles() {
	const open, closed = 1, 2
	state := map[*Definition]uint8{}
	var visit func(d *Definition)
	visit = func(d *Definition) {
		state[d] = open
		for _, ref := range d.code.Globals {
			switch target := c.targets[Place{d.Module, ref.Global}]; {
			case target == nil || target.Kind != input.Variable || target.code == nil:
			case state[target] == open:
				d.bind(ref.Global, Bound{ClosesCycle: true})
				target.UsedByName = true // LLVM will not see this use
			case state[target] == 0:
				visit(target)
			}
		}
		state[d] = closed
	}
	for _, d := range c.Live {
		if d.Kind == input.Variable && d.code != nil && len(d.code.Globals) > 0 && state[d] == 0 {
			visit(d)
		}
	}
}

// IsTable reports whether d is a constant that holds addresses in shared memory, and has moved there.
func (d *Definition) IsTable() bool { return d.Kind == input.Variable && d.Bound[d.Source].Table }

// moveTables moves those that only functions of their own module use.
func (c *checker) moveTables() {
	const largest = 1 << 10 // bytes, each of which costs its users a store
	isShared := func(d *Definition) bool {
		return d.Kind == input.Variable && d.Module != nil && d.Module.Machine == nil && d.Space() == llvmir.SharedMemory
	}
	users := map[*Definition][]*Definition{}
	for _, d := range c.Live {
		if g := d.Global(); g.Constant && !d.Root && !d.UsedByName && slices.ContainsFunc(d.Uses, isShared) &&
			d.Module.Bitcode.Layout().Size(d.VariableType()) <= largest {
			users[d] = nil
		}
	}
	for i := 0; len(users) > 0 && i < len(c.Live); i++ {
		for _, used := range c.Live[i].Uses {
			if _, isTable := users[used]; isTable {
				users[used] = append(users[used], c.Live[i])
			}
		}
	}
	for _, table := range c.Live {
		if len(users[table]) == 0 || slices.ContainsFunc(users[table], func(d *Definition) bool { return d.Kind == input.Variable || d.Module != table.Module }) {
			continue
		}
		table.bind(table.Source, Bound{Table: true})
		for _, user := range users[table] {
			user.bind(table.Source, Bound{Table: true})
			user.Uses = append(user.Uses, table.Uses...)
		}
	}
}
