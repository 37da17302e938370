package versioning_test

import (
	"fmt"
	"strconv"
	"strings"
)

// A machine runs one thread through the integer instructions of a function's body.
type machine struct {
	registers map[string]uint64
	// events lists each access to memory, and then how the thread ended.
	events []string
	// waits counts the runs of loads that have no branch between them.
	waits int
	// branches counts those that have a test.
	branches int
}

func (m *machine) value(operand string) uint64 {
	if n, err := strconv.ParseInt(operand, 10, 64); err == nil {
		return uint64(n)
	}
	value, ok := m.registers[strings.Trim(operand, "[]")]
	if !ok {
		panic("read of " + operand + ", which has not been written")
	}
	return value
}

func (m *machine) has(register string) bool {
	_, ok := m.registers[register]
	return ok
}

// extend returns a value as an instruction's type has it.
func extend(value uint64, kind string) uint64 {
	switch kind {
	case "s32":
		return uint64(int32(value))
	case "u32", "b32":
		return uint64(uint32(value))
	}
	return value
}

func less(x, y uint64, kind string) bool {
	if kind[0] == 's' {
		return int64(x) < int64(y)
	}
	return x < y
}

func pick(condition bool, yes, no uint64) uint64 {
	if condition {
		return yes
	}
	return no
}

func (m *machine) compute(word string, operands []string) uint64 {
	at := strings.LastIndexByte(word, '.')
	operation, kind := word[:at], word[at+1:]
	var raw, in [3]uint64
	for i, operand := range operands {
		raw[i] = m.value(operand)
		in[i] = extend(raw[i], kind)
	}
	x, y := in[0], in[1]
	result, known := map[string]uint64{
		"mov": x, "cvt.u32": x, "cvt.u64": x, "cvt.s64": x, "add": x + y, "sub": x - y, "mul.lo": x * y, "mul.wide": x * y, "mad.lo": x*y + in[2], "mad.wide": x*y + raw[2],
		"div": x / max(y, 1), "shl": x << y, "shr": x >> y, "and": x & y, "or": x | y, "xor": x ^ y, "not": x ^ 1, "selp": pick(raw[2] != 0, x, y),
		"min": pick(less(x, y, kind), x, y), "max": pick(less(x, y, kind), y, x), "setp.eq": pick(x == y, 1, 0), "setp.ne": pick(x != y, 1, 0),
		"setp.lt": pick(less(x, y, kind), 1, 0), "setp.ge": pick(less(x, y, kind), 0, 1), "setp.gt": pick(less(y, x, kind), 1, 0), "setp.le": pick(less(y, x, kind), 0, 1),
	}[operation]
	if !known {
		panic("unknown instruction " + word)
	}
	return result
}

// run stops early once there have been enough events, as in a loop that does not end.
func run(body string, mostEvents int) *machine {
	m := &machine{registers: map[string]uint64{}}
	var lines [][]string
	labels := map[string]int{}
	for line := range strings.Lines(body) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n,;()", r) })
		if len(words) == 1 && strings.HasSuffix(words[0], ":") {
			labels[strings.TrimSuffix(words[0], ":")] = len(lines)
		} else if len(words) > 0 && words[0][0] != '.' {
			lines = append(lines, words)
		}
	}
	for at, waiting := 0, false; len(m.events) < mostEvents; at++ {
		switch words := lines[at]; {
		case words[0] == "ret", words[0] == "exit", words[0] == "trap":
			m.events = append(m.events, words[0])
			return m
		case words[0] == "call.uni":
			m.events = append(m.events, fmt.Sprint("report ", m.value(words[2])))
			return m
		case words[0] == "bar.sync":
			m.events = append(m.events, "barrier")
		case words[0] == "bra.uni":
			at = labels[words[1]] - 1
		case words[0][0] == '@':
			m.branches++
			if waiting = false; (m.value(strings.TrimLeft(words[0], "@!")) != 0) != (words[0][1] == '!') {
				at = labels[words[2]] - 1
			}
		case strings.HasPrefix(words[0], "ld."):
			m.registers[words[1]] = m.value(words[2])*0x9e3779b97f4a7c15>>58 + 1
			m.events, m.waits, waiting = append(m.events, fmt.Sprint("load ", m.value(words[2]))), m.waits+int(pick(waiting, 0, 1)), true
		case strings.HasPrefix(words[0], "st."):
			m.events = append(m.events, fmt.Sprint("store ", m.value(words[1]), m.value(words[2])))
		case strings.HasPrefix(words[0], "mov.") && words[2][0] == '%' && !m.has(words[2]):
			delete(m.registers, words[1]) // what has not been written may be copied
		default:
			result := m.compute(words[0], words[2:])
			if !strings.HasPrefix(words[1], "%rd") && !strings.HasPrefix(words[1], "%b64") {
				result = uint64(uint32(result))
			}
			m.registers[words[1]] = result
		}
	}
	return m
}
