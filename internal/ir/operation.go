package ir

import "strings"

// An Operation is an instruction that a Cut turns into a call with the same result.
type Operation struct {
	Kind OperationKind
	// Type is the result's, as in an intrinsic's name (f32, v4f64, i64), or ptr.
	Type string
	// Asm and Constraints are those of a SharedAddress.
	Asm, Constraints string
}

// An OperationKind says what instruction an Operation was.
type OperationKind uint8

// The operations. Only the first has arguments.
const (
	// Remainder is frem.
	Remainder OperationKind = iota
	// ThreadFence is a fence that binds only the compiler.
	ThreadFence
	// Panic is a call that ReadOptions.Panics picked.
	Panic
	// SharedAddress is inline assembly that ends by converting an address in
	// shared memory to a generic one, which is how Rust gets such memory.
	SharedAddress
)

func (k OperationKind) String() string {
	return [...]string{"frem", "thread_fence", "panic", "shared_address"}[k]
}

func (b *body) operation(i int) (Operation, bool) {
	if b.insts[i].class != operation {
		return Operation{}, false
	}
	return b.operations[i], true
}

// neededBy returns the uses of an instruction that remain once it is rewritten.
func (b *body) neededBy(i int) []use {
	if op, ok := b.operation(i); ok && op.Kind != Remainder || b.insts[i].class == deadStore {
		return nil
	}
	return b.usesOf(i)
}

// isFatal reports whether the code says that instruction i does not return.
func (b *body) isFatal(i int) bool {
	for i++; i < len(b.insts) && b.insts[i].class == debugMark; {
		i++
	}
	return i < len(b.insts) && b.insts[i].code == instUnreachable
}

func (m *Module) markOperations(b *body, options ReadOptions) {
	for i := range b.insts {
		op, ok := m.findOperation(b, i, options)
		if !ok {
			continue
		}
		if b.operations == nil {
			b.operations = map[int]Operation{}
		}
		b.insts[i].class, b.operations[i] = operation, op
	}
}

func (m *Module) findOperation(b *body, i int, options ReadOptions) (Operation, bool) {
	switch in := b.insts[i]; {
	case in.code == instBinary && b.operands(i)[b.usesOf(i)[1].op+1] == binaryRem:
		typ := m.floatName(in.typ)
		return Operation{Kind: Remainder, Type: typ}, typ != ""
	case in.code == instFence:
		return Operation{Kind: ThreadFence}, field(b.operands(i), 1) == scopeThread
	case in.class == opaqueCall && options.SharedAddresses && len(b.usesOf(i)) == 1:
		return m.sharedAddress(b, i)
	case in.code == instCall && in.class == ordinary && !in.result && options.Panics != nil:
		return Operation{Kind: Panic}, b.isFatal(i) && options.Panics(int(b.usesOf(i)[0].id))
	}
	return Operation{}, false
}

func (m *Module) sharedAddress(b *body, i int) (Operation, bool) {
	at := int64(b.usesOf(i)[0].id) - int64(m.valueCount()) - int64(b.params)
	typ := m.typeName(b.insts[i].typ)
	if at < 0 || at >= int64(len(b.constants)) || b.constants[at].code != constAsm || typ != "i64" && typ != "ptr" {
		return Operation{}, false
	}
	// The record is a type, flags, and two strings, each after its length.
	ops := b.constants[at].ops
	n := field(ops, 2)
	if n >= uint64(len(ops)) || n+4 > uint64(len(ops)) || typ == "ptr" && field(m.typ(b.insts[i].typ).ops, 0) != 0 {
		return Operation{}, false
	}
	op := Operation{Kind: SharedAddress, Type: typ, Asm: text(ops[3 : 3+n]), Constraints: text(ops[4+n:])}
	statements := strings.Trim(op.Asm, " \t\n{};")
	last := strings.Fields(statements[strings.LastIndexByte(statements, ';')+1:])
	return op, len(last) == 3 && last[0] == "cvta.shared.u64" && (last[1] == "${0}," || last[1] == "$0,") &&
		!strings.Contains(op.Asm, "bra") && !strings.Contains(op.Asm, "//")
}
