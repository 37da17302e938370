package inline

import (
	"slices"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
)

// nvcc takes a call into another file to be cheap, and unrolls the loop around it, as much as a hundred times.
// Had it seen the function, it would not have. Inlined so, a large one would fill the instruction cache, or stay a call.
// So code that repeats itself around such calls is made a loop again.

const (
	// longestPeriod bounds the calls in one iteration, and mostAttempts the stretches that are tried in one straight run of code.
	longestPeriod = 8
	mostAttempts  = 32
	// leastRerolled is the size of an iteration, in instructions once inlined, from which unrolling gains nothing.
	leastRerolled = 512
)

// RerollCalls makes such loops in all of a module's functions.
func RerollCalls(m *ptxir.Module, policy Policy) {
	_ = m.Each(policy.Threads, (*ptxir.Symbol).HasBody, func(s *ptxir.Symbol) error {
		sizes := map[string]int{}
		reroll(s, func(name string) int {
			if _, known := sizes[name]; !known {
				sizes[name] = inlinedSize(m, policy, s, name)
			}
			return sizes[name]
		})
		return nil
	})
}

// inlinedSize returns about how many instructions a call would bring, which is 0 if it is to stay.
func inlinedSize(m *ptxir.Module, policy Policy, caller *ptxir.Symbol, name string) (size int) {
	callee := m.Lookup(name)
	if callee == nil || !callee.HasBody() || policy.Refuses(caller, callee) != "" {
		return 0
	}
	for s := range m.Reach(map[*ptxir.Symbol]bool{}, func(s *ptxir.Symbol) bool { return s.Kind != ptxir.Function }, callee) {
		if size += s.Instructions; size > mostOfOne {
			break
		}
	}
	return size
}

func reroll(s *ptxir.Symbol, sizeOf func(callee string) int) {
	calls, repeats := map[string]int{}, false
	for name, called := range s.Uses() {
		if called {
			calls[name]++
			repeats = repeats || calls[name] == 2 && sizeOf(name) > tiny
		}
	}
	if !repeats {
		return
	}
	b := s.Body()
	w, f, changed := &ptxir.Builder{Body: b}, flowOf(b), false
	for code := b.Statements; len(code) > 0; {
		n := straightLength(code)
		changed = newRun(f, code[:n]).write(w, sizeOf) || changed
		w.Add(code[n:min(n+1, len(code))]...)
		code = code[min(n+1, len(code)):]
	}
	if changed {
		b.Set(w.Code)
	}
}

// straightLength returns how much of some code can only be entered at its start, in whole scopes. It may have branches out.
func straightLength(code []*ptxir.Statement) (length int) {
	depth := 0
	for i, in := range code {
		switch {
		case in.Assembly, in.Kind == ptxir.Label, in.Kind == ptxir.Prototype, in.Kind == ptxir.Directive && !isPragma(in), in.Effects()&ptxir.Opaque != 0,
			in.Kind == ptxir.Declaration && (depth == 0 || in.Local.Space != ptxir.RegisterSpace && in.Local.Space != ptxir.ParamSpace),
			in.Effects()&ptxir.Jumps != 0 && (!in.Is("bra") || in.Guard == nil), in.Kind == ptxir.Close && depth == 0:
			return length
		case in.Kind == ptxir.Open:
			depth++
		case in.Kind == ptxir.Close:
			depth--
		}
		if depth == 0 {
			length = i + 1
		}
	}
	return length
}

// A run is such a stretch.
type run struct {
	flow
	code  []*ptxir.Statement
	index map[*ptxir.Statement]int
	// fixed holds the instructions whose results are the same all through it. A compiler keeps only one of each, so they are part of no iteration.
	fixed map[ptxir.Reg]*ptxir.Statement
	// steps are the indexes of the rest, but for locations.
	steps []int
	calls []runCall
}

// A runCall is a call by name, and the step at which its scope opens.
type runCall struct {
	callee string
	step   int
}

func newRun(f flow, code []*ptxir.Statement) *run {
	r := &run{flow: f, code: code, index: make(map[*ptxir.Statement]int, len(code)), fixed: map[ptxir.Reg]*ptxir.Statement{}}
	for i, in := range code {
		r.index[in] = i
	}
	depth, opened, hasExit := 0, 0, false
	for i, in := range code {
		switch call, isCall := in.Call(); {
		case in.Kind == ptxir.Location:
			continue
		case depth == 0 && r.isFixed(i, hasExit):
			r.fixed[in.Operands[0].Reg()] = in
			continue
		case in.Kind == ptxir.Open:
			if depth++; depth == 1 {
				opened = len(r.steps)
			}
		case in.Kind == ptxir.Close:
			depth--
		case isCall && depth > 0 && call.Callee.Symbol() != "" && (len(r.calls) == 0 || r.calls[len(r.calls)-1].step != opened):
			r.calls = append(r.calls, runCall{call.Callee.Symbol(), opened})
		}
		r.steps, hasExit = append(r.steps, i), hasExit || in.Is("bra")
	}
	return r
}

// within counts those of some statements that lie from one index of the run up to another.
func (r *run) within(statements []*ptxir.Statement, from, to int) (n int) {
	for _, in := range statements {
		if i, ok := r.index[in]; ok && from <= i && i < to {
			n++
		}
	}
	return n
}

// isFixed reports whether an instruction could as well come anywhere earlier in the run, after the others like it.
func (r *run) isFixed(i int, afterExit bool) bool {
	in := r.code[i]
	if !in.Is("mov", "add", "or", "cvta") || in.Effects() != 0 || in.Guard != nil || len(in.Operands) < 2 || !isScalar(in.Operands[0]) {
		return false
	}
	for o := range in.Reads() {
		if r.fixed[o.Reg()] == nil && slices.ContainsFunc(r.of(o.Reg()).writers, func(writer *ptxir.Statement) bool { _, ok := r.index[writer]; return ok }) {
			return false
		}
	}
	result := r.of(in.Operands[0].Reg())
	return r.within(result.writers, 0, len(r.code)) == 1 && r.within(result.readers, 0, i) == 0 &&
		(!afterExit || r.within(result.readers, 0, len(r.code)) == len(result.readers))
}

// write adds the run's code, and reports whether it has made a loop of any.
func (r *run) write(w *ptxir.Builder, sizeOf func(string) int) (changed bool) {
	done, attempts := 0, 0
	for first := 0; first < len(r.calls); first++ {
		for period, size := 1, 0; period <= longestPeriod && first+period < len(r.calls) && attempts < mostAttempts; period++ {
			size += sizeOf(r.calls[first+period-1].callee)
			start, length := r.calls[first].step, r.calls[first+period].step-r.calls[first].step
			if r.calls[first+period].callee != r.calls[first].callee || size <= tiny {
				continue
			}
			loop := r.findLoop(start, length, size, &attempts)
			if loop == nil {
				continue
			}
			w.Add(r.code[done:loop.from]...)
			loop.write(w)
			done, first, changed = loop.to, first+period*loop.count-1, true
			break
		}
	}
	w.Add(r.code[done:]...)
	return changed
}

// findLoop returns the iterations that start at a step, if there are enough to be worth it.
func (r *run) findLoop(start, length, size int, attempts *int) *rerolled {
	count := 1
	for start+(count+1)*length <= len(r.steps) && slices.EqualFunc(r.steps[start:start+length], r.steps[start+count*length:][:length], r.haveOneShape) {
		count++
	}
	// The last may leave its results in other registers.
	for _, count := range [...]int{count, count - 1} {
		// Counting would cost the function the constants that it is given, so that is only for one which could not be inlined otherwise.
		mustCount := (count-1)*size > mostOfOne
		if count < 2 || !mustCount && size < leastRerolled {
			return nil
		}
		*attempts++
		if loop := r.match(start, length, count); loop != nil && (mustCount || len(loop.counters) == 0) {
			return loop
		}
	}
	return nil
}

func (r *run) haveOneShape(i, j int) bool {
	a, b := r.code[i], r.code[j]
	sameShape := func(x, y ptxir.Operand) bool {
		return (x.Elements == nil) == (y.Elements == nil) && len(x.Elements) == len(y.Elements) && (x.Elements == nil || x.Kind == y.Kind) &&
			!slices.ContainsFunc(slices.Concat(x.Elements, y.Elements), func(o ptxir.Operand) bool { return o.Elements != nil })
	}
	if a.Kind != b.Kind || (a.Guard == nil) != (b.Guard == nil) || !slices.EqualFunc(a.Operands, b.Operands, sameShape) {
		return false
	} else if a.Local != nil {
		return a.Local.Space == b.Local.Space && a.Local.Type == b.Local.Type && a.Local.Size == b.Local.Size && a.Local.Align == b.Local.Align && a.Local.Count == b.Local.Count
	}
	return a.Op == nil || a.Op.Text == b.Op.Text
}
