package assemble

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// Dynamic shared memory starts where a kernel's static shared memory ends. ptxas -c does not record the
// alignment that it asks for, and nvlink gives it 16 bytes. So the alignment is read from the PTX, and where
// the linked cubin lacks it, a static variable is lengthened and nvlink runs again.

const (
	nvlinksAlignment = 16
	// blocksAlignment is that of a block's shared memory, and so the most that anything in it can have.
	blocksAlignment = 1024
	// mostPaddings is ample: one is enough unless kernels share variables.
	mostPaddings = 8
	sharedPrefix = ".nv.shared."
)

// dynamicAlignment returns what a symbol of PTX asks for if it is dynamic shared memory, and otherwise 0.
func dynamicAlignment(s *ptxir.Symbol) uint64 {
	if s == nil || s.Kind != ptxir.Variable || s.Space != ptxir.SharedSpace || s.DataSize > 0 {
		return 0
	}
	return uint64(min(s.Align, blocksAlignment))
}

// IsOverAligned reports whether s is dynamic shared memory that NVIDIA's linker may misalign.
func IsOverAligned(s *ptxir.Symbol) bool { return dynamicAlignment(s) > nvlinksAlignment }

// A linkFile is a relocatable cubin that nvlink is given.
type linkFile struct {
	index   int // among the files
	data    []byte
	symbols []fatbin.Symbol
	inPTX   func(name string) *ptxir.Symbol
}

// A fileSymbol is a symbol of one of those.
type fileSymbol struct {
	file  *linkFile
	index int
}

func (at fileSymbol) symbol() *fatbin.Symbol { return &at.file.symbols[at.index] }

func isDynamic(s *fatbin.Symbol) bool { return s.Space == "shared" && s.Size == 0 }

// nvlink links files, with dynamic shared memory aligned as it asks.
func (a *assembler) nvlink(ctx context.Context, files, flags []string) ([]byte, error) {
	cubin, err := a.runNvlink(ctx, files, flags)
	if err != nil || a.Runner.DryRun || len(sharedEnds(cubin)) == 0 {
		return cubin, err
	}
	files = slices.Clone(files)
	inputs, err := a.readForPadding(ctx, files)
	if err != nil {
		return nil, err
	}
	users := dynamicUsers(inputs)
	for round := 0; ; round++ {
		groups := misaligned(users, sharedEnds(cubin))
		if len(groups) == 0 {
			return cubin, nil
		}
		padded := pad(inputs, groups)
		if len(padded) == 0 || round == mostPaddings {
			return nil, groups[0].refusal()
		}
		a.log.Say(fmt.Sprintf("%s: linking again, to align %s", a.Arch, text.Demangle(groups[0].variable)))
		for _, f := range padded {
			if err := a.replace(files, f.index, fmt.Sprintf("%s.%d.padded%d.cubin", a.Arch, f.index, round), f.data); err != nil {
				return nil, err
			}
		}
		a.padded = true
		if cubin, err = a.runNvlink(ctx, files, flags); err != nil {
			return nil, err
		}
	}
}

func (a *assembler) replace(files []string, i int, name string, data []byte) error {
	path, err := a.Runner.WriteFile(name, data)
	a.inputOf[path], files[i] = a.inputOf[files[i]], path
	return err
}

// sharedEnds returns where static shared memory ends, for the kernels in which that may be misaligned.
func sharedEnds(cubin []byte) map[string]uint64 {
	ends := map[string]uint64{}
	if f, err := object.ParseELF(cubin); err == nil {
		for s := range f.Sections() {
			if kernel, ok := bytes.CutPrefix(s.Name, []byte(sharedPrefix)); ok && s.Alignment >= nvlinksAlignment && s.Size%blocksAlignment != 0 {
				ends[string(kernel)] = s.Size
			}
		}
	}
	return ends
}

// readForPadding returns the files that nvlink lays out, or none if no dynamic shared memory asks for much.
// Those that are PTX are then assembled, as nvlink would. LTO IR and ptxas's whole programs come aligned.
func (a *assembler) readForPadding(ctx context.Context, files []string) (inputs []*linkFile, err error) {
	var ofPTX []*linkFile
	asks := false
	for i, path := range files {
		f, m := &linkFile{index: i}, a.inputOf[path]
		switch {
		case m == nil:
			f.inPTX = a.code.Module.Lookup
			if f.data, err = a.Runner.ReadOutput("ptxas", path, cuda.CheckCubin); err != nil {
				return nil, err
			}
		case m.Machine.LTO || m == a.Runtime:
			continue
		case m.Machine.Extension != ".cubin":
			f.inPTX, ofPTX = m.Machine.InPTX, append(ofPTX, f)
			asks = asks || slices.ContainsFunc(m.Symbols, func(s input.Symbol) bool { return IsOverAligned(f.inPTX(s.Name)) })
			continue
		default:
			f.inPTX, f.data = m.Machine.InPTX, m.Machine.Data
		}
		if info, err := fatbin.ParseCubin(f.data); err == nil && info.Relocatable {
			f.symbols, inputs = info.Symbols, append(inputs, f)
			asks = asks || slices.ContainsFunc(f.symbols, func(s fatbin.Symbol) bool { return isDynamic(&s) && IsOverAligned(f.inPTX(s.Name)) })
		}
	}
	if !asks {
		return nil, nil
	}
	for _, f := range ofPTX {
		m := a.inputOf[files[f.index]]
		flags := append(slices.DeleteFunc(strings.Fields(m.Machine.Options), func(flag string) bool { return flag == "--compile-only" }), "-c")
		result, err := a.ptxas(ctx, fmt.Sprintf("%s.%d.%s", a.Arch, f.index, m.Stem()), m.Machine.PTX().Bytes(), flags)
		if err != nil {
			return nil, cuda.Explain("cannot assemble "+m.String(), err)
		}
		f.data = result.cubin
		info, err := fatbin.ParseCubin(f.data)
		if err != nil {
			return nil, diag.Damaged(m.Origin, err)
		}
		f.symbols, inputs = info.Symbols, append(inputs, f)
	}
	return inputs, nil
}

// A dynamicUser is a kernel that reaches dynamic shared memory.
type dynamicUser struct {
	name string
	need
	// statics are the variables in shared memory that it reaches.
	statics []fileSymbol
	// leader is a kernel of its group, or nil. A function has one address for that memory, so all kernels that reach it must.
	leader *dynamicUser
}

// A need is the strictest alignment that some variables ask for.
type need struct {
	alignment uint64
	variable  string
}

func (n *need) raise(to need) {
	if to.alignment > n.alignment {
		*n = to
	}
}

func (u *dynamicUser) root() *dynamicUser {
	for u.leader != nil {
		u = u.leader
	}
	return u
}

// dynamicUsers follows every definition of a weak name, since nvlink may pick any.
func dynamicUsers(inputs []*linkFile) (users []*dynamicUser) {
	external, kernels := map[string][]fileSymbol{}, map[string][]fileSymbol{}
	var stored []fileSymbol // functions whose addresses are in variables, which any kernel may be given
	for _, f := range inputs {
		for i, s := range f.symbols {
			if s.Defined && s.Binding != fatbin.Local {
				external[s.Name] = append(external[s.Name], fileSymbol{f, i})
			}
			if s.Defined && s.Kind == fatbin.Kernel {
				kernels[s.Name] = append(kernels[s.Name], fileSymbol{f, i})
			} else if s.Kind == fatbin.Variable && len(s.Refs) > 0 {
				stored = append(stored, fileSymbol{f, i})
			}
		}
	}
	firstUser := map[fileSymbol]*dynamicUser{}
	for _, name := range slices.Sorted(maps.Keys(kernels)) {
		u, seen := &dynamicUser{name: name}, map[fileSymbol]bool{}
		for work := slices.Concat(kernels[name], stored); len(work) > 0; work = work[1:] {
			at := work[0]
			s := at.symbol()
			if seen[at] || s.Kind == fatbin.Kernel && s.Name != name {
				continue
			}
			if seen[at] = true; s.Binding != fatbin.Local {
				work = append(work, external[s.Name]...)
			}
			if s.Space == "shared" && s.Size > 0 && s.Defined {
				u.statics = append(u.statics, at)
			}
			for _, i := range s.Refs {
				used := fileSymbol{at.file, i}
				if work = append(work, used); !isDynamic(used.symbol()) {
					continue
				}
				u.raise(need{max(dynamicAlignment(at.file.inPTX(used.symbol().Name)), 1), used.symbol().Name})
				if other := firstUser[at]; other == nil {
					firstUser[at] = u
				} else if other.root() != u {
					other.root().leader = u
				}
			}
		}
		if u.alignment > 0 {
			users = append(users, u)
		}
	}
	return users
}

// A dynamicGroup is kernels whose dynamic shared memory starts at one place.
type dynamicGroup struct {
	kernels []*dynamicUser
	start   uint64
	need
}

func misaligned(users []*dynamicUser, ends map[string]uint64) (groups []*dynamicGroup) {
	type key struct {
		root  *dynamicUser
		start uint64
	}
	byKey := map[key]*dynamicGroup{}
	for _, u := range users {
		k := key{u.root(), ends[u.name]}
		if byKey[k] == nil {
			byKey[k] = &dynamicGroup{start: k.start}
			groups = append(groups, byKey[k])
		}
		byKey[k].kernels = append(byKey[k].kernels, u)
		byKey[k].raise(u.need)
	}
	return slices.DeleteFunc(groups, func(g *dynamicGroup) bool { return g.start%g.alignment == 0 })
}

// largest returns the kernel whose static shared memory decides where the group's dynamic memory starts.
func (g *dynamicGroup) largest() *dynamicUser {
	total := func(u *dynamicUser) (size uint64) {
		for _, at := range u.statics {
			size += at.symbol().Size
		}
		return size
	}
	return slices.MaxFunc(g.kernels, func(a, b *dynamicUser) int { return cmp.Compare(total(a), total(b)) })
}

func (g *dynamicGroup) refusal() *diag.Error {
	return &diag.Error{
		Message: fmt.Sprintf("cannot align %s to %d bytes: nvlink starts dynamic shared memory at byte %d", text.Demangle(g.variable), g.alignment, g.start),
		Notes:   []string{"reached from kernel  " + text.Demangle(g.largest().name)},
		Help:    "link with --whole-program --split none, or ask for 16 bytes of alignment and round the address up in the kernel",
	}
}
