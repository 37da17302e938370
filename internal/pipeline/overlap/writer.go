package overlap

import (
	"cmp"
	"fmt"
	"slices"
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

// leaves returns the test under which a step leaves its trace, on spare registers.
func (w *writer) leaves(s step) string { return rename(s.leaves(), w.current) }

// plain returns a predicate for a test, which may have a "!".
func (w *writer) plain(test string) string {
	if test[0] == '!' {
		return w.compute("%p", "not.pred", predicate(test))
	}
	return test
}

// foresee returns the predicate that is set if a foreseeable trace would be left by any of its tests.
func (w *writer) foresee(t trace) (leaves string) {
	made := map[string]*instruction{}
	var tests []string
	for i, needed := range t.slice() {
		switch s := t[i]; {
		case !needed:
		case s.exit == nil:
			w.speculate(s.instruction)
			results, _ := w.code[len(w.code)-1].operands()
			made[results] = w.code[len(w.code)-1]
		default:
			tests = append(tests, w.leaves(s))
		}
	}
	for i := 0; i < len(tests); i++ {
		test := tests[i]
		if i+1 < len(tests) {
			if both := w.fuseSliceTests(made, test, tests[i+1]); both != "" {
				test, i = both, i+1
			}
		}
		if test = w.plain(test); leaves != "" {
			test = w.compute("%p", "or.pred", leaves, test)
		}
		leaves = test
	}
	return leaves
}

// below returns x and y if a test holds just when x < y, or x <= y if orEqual is set, in unsigned 64 bits.
func below(made map[string]*instruction, test string) (x, y string, orEqual, ok bool) {
	in := made[predicate(test)]
	if in == nil {
		return "", "", false, false
	}
	opcode, operands := in.fields()
	if len(opcode) != 3 || opcode[0] != "setp" || opcode[2] != "u64" || len(operands) != 3 {
		return "", "", false, false
	}
	relation, x, y := opcode[1], operands[1], operands[2]
	if test[0] == '!' {
		relation = negated[relation]
	}
	if relation == "gt" || relation == "ge" {
		relation, x, y = mirrored[relation], y, x
	}
	return x, y, relation == "le", relation == "lt" || relation == "le"
}

// fuseSliceTests returns one test for the two of slice[start..][..n], which are
// "length < start" and "length - start < n", or "" if they are not those.
func (w *writer) fuseSliceTests(made map[string]*instruction, first, second string) string {
	length, start, orEqual, ok := below(made, first)
	rest, count, restOrEqual, restOK := below(made, second)
	n, err := strconv.ParseInt(count, 10, 32)
	if !ok || orEqual || !restOK || err != nil || made[rest] == nil {
		return ""
	}
	if !restOrEqual {
		n--
	}
	if opcode, operands := made[rest].fields(); n < 0 || !slices.Equal(opcode, []string{"sub", "s64"}) || !slices.Equal(operands[1:], []string{length, start}) {
		return ""
	}
	// ptxas computes this once for all tests of one slice.
	end := w.compute("%rd", "sub.s64", w.compute("%rd", "max.u64", length, fmt.Sprint(n)), fmt.Sprint(n))
	return w.compute("%p", "setp.ge.u64", start, end)
}
