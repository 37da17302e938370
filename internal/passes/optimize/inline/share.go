package inline

import (
	"cmp"
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// Functions that are called in turn use the same stack. ptxas gives each variable of a frame its own
// bytes, whatever its scope, so a hundred inlined calls would need a hundred times as much.

// A room is memory for variables of which no two are in use at once.
type room struct {
	*ptxir.Local
	lifetimes []*ptxir.Lifetime // in order
}

// take reports whether the room was free for a lifetime.
func (r *room) take(l *ptxir.Lifetime) bool {
	i, _ := slices.BinarySearchFunc(r.lifetimes, l.First, func(other *ptxir.Lifetime, first int) int { return other.Last - first })
	if i < len(r.lifetimes) && r.lifetimes[i].First <= l.Last {
		return false
	}
	r.lifetimes = slices.Insert(r.lifetimes, i, l)
	return true
}

// ShareFrames has the variables of inlined calls share memory, where one has returned before the other starts.
func ShareFrames(s *ptxir.Symbol) {
	b := s.Body()
	var variables []*ptxir.Local
	for _, in := range b.Statements {
		if l := in.Local; in.Kind == ptxir.Declaration && l.Space == ptxir.LocalSpace && l.Lifetime != nil && l.Count == 0 && l.Size > 0 && !in.Assembly {
			variables = append(variables, l)
		}
	}
	slices.SortStableFunc(variables, func(a, b *ptxir.Local) int { return cmp.Compare(b.Size, a.Size) })
	var rooms []*room
	var declarations []*ptxir.Statement
	moved := map[*ptxir.Local]*ptxir.Local{}
	for _, v := range variables {
		i := slices.IndexFunc(rooms, func(r *room) bool { return r.take(v.Lifetime) })
		if i < 0 {
			l := ptxir.NewVariable(b.NewName("%frame"), ptxir.LocalSpace, ptxir.Param{Type: ".b8", Array: true, Size: v.Size})
			i, rooms, declarations = len(rooms), append(rooms, &room{l, []*ptxir.Lifetime{v.Lifetime}}), append(declarations, ptxir.Declare(l))
		}
		moved[v], rooms[i].Align = rooms[i].Local, max(rooms[i].Align, v.Align, int(v.Type.Size())*v.Lanes)
	}
	if len(rooms) == len(variables) {
		return
	}
	for _, in := range b.Statements {
		for o := range in.Leaves() {
			o.Local = cmp.Or(moved[o.Local], o.Local)
		}
		if moved[in.Local] == nil {
			declarations = append(declarations, in)
		}
	}
	b.Set(declarations)
}
