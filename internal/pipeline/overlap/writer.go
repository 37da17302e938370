package overlap

import (
	"cmp"
	"strconv"
	"strings"
)

// A writer makes instructions that change none of the function's own registers, unless it is told to.
type writer struct {
	*function
	code []*instruction
	// spares holds what stands for each register that speculate has written.
	spares map[string]string
}

func classOf(register string) string { return strings.TrimRight(register, "0123456789") }

// spare returns a new register of a class, or of another's class.
func (f *function) spare(like string) string {
	class := classOf(like)
	f.counts[class]++
	return class + strconv.Itoa(f.counts[class]-1)
}

func (w *writer) emit(word string, operands ...string) {
	w.code = append(w.code, &instruction{text: "\t" + word + " \t" + strings.Join(operands, ", ") + ";\n"})
}

// compute returns the result of an instruction, in a new register of a class.
func (w *writer) compute(class, word string, sources ...string) string {
	result := w.spare(class)
	w.emit(word, append([]string{result}, sources...)...)
	return result
}

func (w *writer) current(register string) string { return cmp.Or(w.spares[register], register) }

// speculate does a pure instruction on spare registers.
func (w *writer) speculate(in *instruction) {
	if w.spares == nil {
		w.spares = map[string]string{}
	}
	results, sources := in.operands()
	sources = rename(sources, w.current)
	results = rename(results, func(name string) string {
		w.spares[name] = w.spare(name)
		return w.spares[name]
	})
	w.emit(strings.Fields(in.statement())[0], results+strings.TrimSuffix(sources, ";"))
}

// foresee returns the predicate that is set if a foreseeable trace would be left by any of its tests.
func (w *writer) foresee(t trace) (leaves string) {
	for i, needed := range t.slice() {
		switch s := t[i]; {
		case !needed:
		case s.exit == nil:
			w.speculate(s.instruction)
		default:
			test := w.current(predicate(s.block.test))
			if s.leaves()[0] == '!' {
				test = w.compute("%p", "not.pred", test)
			}
			if leaves != "" {
				test = w.compute("%p", "or.pred", leaves, test)
			}
			leaves = test
		}
	}
	return leaves
}
