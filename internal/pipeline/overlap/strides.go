package overlap

import (
	"strconv"
	"strings"
)

// fields returns the parts of a pure instruction's opcode, and its operands.
func (in *instruction) fields() (opcode, operands []string) {
	statement := strings.TrimSuffix(in.statement(), ";")
	at := strings.IndexAny(statement+" ", " \t")
	for operand := range strings.SplitSeq(statement[at:], ",") {
		operands = append(operands, strings.TrimSpace(operand))
	}
	return strings.Split(statement[:at], "."), operands
}

// integerBits returns the width of a type such as "u64", if it is an integer's of 32 or 64 bits.
func integerBits(kind string) int {
	if bits, _ := strconv.Atoi(strings.TrimLeft(kind, "bsu")); bits == 32 || bits == 64 {
		return bits
	}
	return 0
}

// written returns the registers that a trace writes.
func (t trace) written() map[string]bool {
	all := map[string]bool{}
	for _, s := range t {
		if s.exit == nil {
			results, _ := s.operands()
			for name := range names(results) {
				all[name] = true
			}
		}
	}
	return all
}

// largestStride keeps the arithmetic on strides far from overflow.
const largestStride = 1 << 24

// counters returns the registers to which each turn of a loop adds a constant, and that constant.
func (t trace) counters() map[string]int64 {
	type sum struct {
		start  string // a register, as it was when the turn began
		offset int64
	}
	sums := map[string]sum{}
	for _, s := range t {
		if s.exit != nil {
			continue
		}
		var made sum
		if opcode, operands := s.fields(); s.kind == pure && len(opcode) == 2 && integerBits(opcode[1]) > 0 && len(operands) >= 2 {
			from, changed := sums[operands[1]]
			if !changed {
				from = sum{start: operands[1]}
			}
			n, err := strconv.ParseInt(operands[len(operands)-1], 10, 25)
			if opcode[0] == "mov" && len(operands) == 2 || opcode[0] == "add" && err == nil {
				made = from
			}
			if opcode[0] == "add" {
				made.offset += n
			}
		}
		results, _ := s.operands()
		for name := range names(results) {
			sums[name] = made
		}
	}
	counters := map[string]int64{}
	for name, made := range sums {
		if made.start == name {
			counters[name] = made.offset
		}
	}
	return counters
}

// A motion says by how much a value grows from one turn of a loop to the next.
type motion struct {
	known  bool
	stride int64
	// test is set for a predicate that compares a moving value with a still one.
	test *comparison
}

// A comparison holds if "moving relation limit" does. Which of the operands moves is its side, 1 or 2.
type comparison struct {
	at       int // its place in the turn
	relation string
	kind     string
	side     int
	stride   int64
}

// motions returns that of the predicate of each test in a turn, by its place.
func (t trace) motions(counters map[string]int64) map[int]motion {
	now := map[string]motion{}
	for name := range t.written() {
		stride, known := counters[name]
		now[name] = motion{known: known, stride: stride}
	}
	of := func(operand string) motion {
		if m, changes := now[operand]; changes {
			return m
		}
		return motion{known: true}
	}
	tests := map[int]motion{}
	for i, s := range t {
		if s.exit != nil {
			tests[i] = of(predicate(s.block.test))
			continue
		}
		results, sources := s.operands()
		made := motion{known: s.kind == pure}
		for name := range names(sources) {
			made.known = made.known && of(name) == motion{known: true}
		}
		if !made.known && s.kind == pure {
			made = s.motion(i, of)
		}
		for name := range names(results) {
			now[name] = made
		}
	}
	return tests
}

// motion returns that of the result of an instruction whose sources are not all still.
func (in *instruction) motion(at int, of func(string) motion) (m motion) {
	opcode, operands := in.fields()
	kind := opcode[len(opcode)-1]
	if integerBits(kind) == 0 || len(operands) < 2 || len(operands) > 3 || strings.ContainsAny(in.statement(), "{|") {
		return m
	}
	x, y := of(operands[1]), of(operands[len(operands)-1])
	if !x.known || !y.known {
		return m
	}
	factor, err := strconv.ParseInt(operands[len(operands)-1], 10, 25)
	switch word := strings.Join(opcode[:len(opcode)-1], "."); {
	case word == "mov", word == "cvta.global", word == "cvta.to.global":
		m.stride = x.stride
	case word == "add":
		m.stride = x.stride + y.stride
	case word == "sub":
		m.stride = x.stride - y.stride
	case word == "mul.lo" && err == nil:
		m.stride = x.stride * factor
	case word == "shl" && err == nil && factor >= 0 && factor < 24:
		m.stride = x.stride << factor
	case opcode[0] == "setp" && len(opcode) == 3 && y.stride == 0:
		return motion{test: &comparison{at, opcode[1], kind, 1, x.stride}}
	case opcode[0] == "setp" && len(opcode) == 3 && x.stride == 0:
		return motion{test: &comparison{at, mirrored[opcode[1]], kind, 2, y.stride}}
	default:
		return m
	}
	m.known = -largestStride < m.stride && m.stride < largestStride
	return m
}

var (
	mirrored = map[string]string{"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
	negated  = map[string]string{"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
)

// staysWhile returns the relation under which a test does not leave the loop, if its
// moving side is heading for the limit. Otherwise it returns "".
func (c *comparison) staysWhile(test step) string {
	relation := c.relation
	if test.leaves()[0] != '!' {
		relation = negated[relation]
	}
	switch {
	case relation == "ne" && c.stride != 0, (relation == "lt" || relation == "le") && c.stride > 0, (relation == "gt" || relation == "ge") && c.stride < 0:
		return relation
	}
	return ""
}
