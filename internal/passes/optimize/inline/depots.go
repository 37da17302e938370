package inline

import (
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// LLVM, and so nvcc, puts all of a function's variables in one array, its depot. Were that judged as one, a buffer for
// printf would keep all the rest in memory. But the address of a variable is always %SP or %SPL plus where it starts,
// and those of its parts are worked out from that. So the starts are known, and a pointer stays within what it came from.
//
//	mov.u64 %SPL, __local_depot0;  cvta.local.u64 %SP, %SPL;  add.u64 %rd1, %SP, 32;  st.u32 [%SP+36], %r1;

type depot struct {
	*ptxir.Local
	// setUp are the instructions that set %SPL and %SP.
	setUp []*ptxir.Statement
	// starts is sorted, and variables holds what takes the depot's place from each.
	starts    []int64
	variables []*ptxir.Local
}

// A stackPointer is a depot's %SP or %SPL.
type stackPointer struct {
	*depot
	generic bool
}

// splitDepots gives each variable in a depot a declaration of its own.
func splitDepots(b *ptxir.Body) {
	mentions := map[*ptxir.Local][]*ptxir.Statement{}
	for _, in := range b.Statements {
		for o := range in.Leaves() {
			if o.Local != nil && o.Local.Space == ptxir.LocalSpace && o.Local.Count == 0 && strings.HasPrefix(o.Local.Name, "__local_depot") {
				mentions[o.Local] = append(mentions[o.Local], in)
			}
		}
	}
	if len(mentions) == 0 {
		return
	}
	f, depots, pointers := flowOf(b), map[*ptxir.Local]*depot{}, map[ptxir.Reg]stackPointer{}
	for l, users := range mentions {
		d, own := &depot{Local: l, starts: []int64{0}}, map[ptxir.Reg]stackPointer{}
		if len(users) == 1 && isSimple(users[0], 2, "mov") && users[0].Operands[1].Value == 0 && d.follow(f, users[0], false, own) && d.isDivided(f, own) {
			depots[l] = d
			maps.Copy(pointers, own)
		}
	}
	if len(depots) == 0 {
		return
	}
	w := &ptxir.Builder{Body: b}
	for _, in := range b.Statements {
		if d := depots[in.Local]; d != nil {
			d.declare(w)
		} else {
			rewriteInDepot(w, in, pointers)
		}
	}
	b.Set(w.Code)
}

// follow finds the starts that come from a stack pointer, which an instruction sets. It reports false for any use that LLVM does not make.
func (d *depot) follow(f flow, sets *ptxir.Statement, generic bool, pointers map[ptxir.Reg]stackPointer) bool {
	name := sets.Operands[0]
	if !isOfAddresses(sets) || sets.Guard != nil || !strings.HasPrefix(name.Local.Name, "%SP") || len(f.of(name.Reg()).writers) != 1 {
		return false
	}
	pointers[name.Reg()], d.setUp = stackPointer{d, generic}, append(d.setUp, sets)
	for _, in := range f.of(name.Reg()).readers {
		switch a, isAccess := accessOf(in); {
		case in.Assembly:
			return false
		case in.Op.Text == "cvta.local.u64" && !generic:
			if !d.follow(f, in, true, pointers) {
				return false
			}
		case isSimple(in, 3, "add") && isOfAddresses(in) && in.Operands[2].Kind == ptxir.Integer && in.Operands[2].Value >= 0 && in.Operands[2].Value < d.Size:
			d.starts = append(d.starts, in.Operands[2].Value)
		case !isAccess || slices.ContainsFunc(a.values(), func(o ptxir.Operand) bool { return o.Reg() == name.Reg() }):
			return false
		}
	}
	return true
}

// isDivided reports whether there are several variables, and the accesses that are nearest to hand agree with their bounds.
func (d *depot) isDivided(f flow, pointers map[ptxir.Reg]stackPointer) bool {
	slices.Sort(d.starts)
	d.starts = slices.Compact(d.starts)
	fits := func(a access, base, start int64) bool {
		first := base + a.offset
		return first >= 0 && first+a.size() <= d.Size && d.at(first) == d.at(start) && d.at(first+a.size()-1) == d.at(start)
	}
	for name := range pointers {
		for _, in := range f.of(name).readers {
			if a, ok := accessOf(in); ok && !fits(a, 0, a.offset) {
				return false
			} else if ok || in.Op.Name != "add" || len(f.of(in.Operands[0].Reg()).writers) != 1 {
				continue
			}
			start := in.Operands[2].Value
			for _, user := range f.of(in.Operands[0].Reg()).readers {
				if a, ok := accessOf(user); ok && a.address.Reg() == in.Operands[0].Reg() && !fits(a, start, start) {
					return false
				}
			}
		}
	}
	return len(d.starts) > 1
}

// at returns the index of the variable that holds a byte.
func (d *depot) at(offset int64) int {
	next, _ := slices.BinarySearch(d.starts, offset+1)
	return next - 1
}

func (d *depot) declare(w *ptxir.Builder) {
	for i, start := range d.starts {
		end, align := d.Size, int64(max(d.Align, 1))
		if i+1 < len(d.starts) {
			end = d.starts[i+1]
		}
		if start > 0 {
			align = min(align, start&-start)
		}
		v := ptxir.NewVariable(w.NewName("%variable"), ptxir.LocalSpace, ptxir.Param{Type: ".b8", Array: true, Size: end - start, Align: int(align)})
		v.Lifetime, d.variables = d.Lifetime, append(d.variables, v)
		w.Add(ptxir.Declare(v))
	}
}

// address returns a register with that of the variable which holds a byte, and where in it that is.
func (p stackPointer) address(w *ptxir.Builder, offset int64) (ptxir.Operand, int64) {
	i := p.at(offset)
	r := w.Compute(ptxir.B64, "mov.u64", p.variables[i].Operand())
	if p.generic {
		r = w.Compute(ptxir.B64, "cvta.local.u64", r)
	}
	return r, offset - p.starts[i]
}

func rewriteInDepot(w *ptxir.Builder, in *ptxir.Statement, pointers map[ptxir.Reg]stackPointer) {
	for o := range in.Leaves() {
		switch p, ok := pointers[o.Reg()]; {
		case !ok:
			continue
		case slices.Contains(p.setUp, in):
			return
		case o.Kind == ptxir.Address:
			pragma := takePragma(w)
			*o = ptxir.At(p.address(w, o.Value))
			w.Add(pragma...)
		default:
			*o, _ = p.address(w, in.Operands[2].Value)
			in.Op, in.Operands = ptxir.Op("mov.u64"), in.Operands[:2]
		}
		break
	}
	w.Add(in)
}
