package helper

import (
	"fmt"
	"slices"
	"strings"
)

// An instance is a rule applied to the types of one intrinsic.
type instance struct {
	rule
	float, integer valueType
}

// A builder writes one function in LLVM's assembly language.
type builder struct {
	instance
	callees      []string
	body         strings.Builder
	declarations []string
	values       int
	block        string
}

// write returns the helper's module. It takes vectors apart and widens half
// floats, so that a rule deals only with float and double.
func (h instance) write(name string, calls []string) string {
	b := &builder{instance: h, callees: calls, block: "entry"}
	params := []string{h.float.String() + " %x", h.float.String() + " %y"}[:h.floats]
	result, results := h.float, []string{"poison"}
	switch h.shape {
	case withPower:
		params = append(params, h.integer.String()+" %n")
	case toInteger, toWide:
		result = h.integer
	case toPair:
		results = append(results, "poison")
	}
	for lane := range max(h.float.lanes, 1) {
		for i, value := range b.lane(lane, result) {
			if h.float.lanes != 0 {
				value = b.op("insertelement", result.String(), results[i]+",", result.scalar, value+", i32", fmt.Sprint(lane))
			}
			results[i] = value
		}
	}
	returned, value := result.String(), results[0]
	if h.shape == toPair {
		returned, value = "{"+returned+", "+returned+"}", "poison"
		for i, part := range results {
			value = b.op("insertvalue", returned, value+",", result.String(), part+",", fmt.Sprint(i))
		}
	}
	return fmt.Sprintf("%s @%q(%s) alwaysinline nounwind {\nentry:\n%s  ret %[1]s %[5]s\n}\n%s",
		returned, name, strings.Join(params, ", "), b.body.String(), value, strings.Join(b.declarations, ""))
}

func (b *builder) lane(lane int, result valueType) []string {
	scalar, working := b.float.scalar, b.float.working()
	args := []string{"%x", "%y"}[:b.floats]
	for i := range args {
		if b.float.lanes != 0 {
			args[i] = b.op("extractelement", b.float.String(), args[i]+", i32", fmt.Sprint(lane))
		}
		if scalar != working {
			args[i] = b.op("fpext", scalar, args[i], "to", working)
		}
	}
	values := b.emit(b, working, args)
	for i := range values {
		if result == b.float && scalar != working {
			values[i] = b.op("fptrunc", working, values[i], "to", scalar)
		}
	}
	return values
}

func (b *builder) name() string {
	b.values++
	return fmt.Sprint("v", b.values)
}

// op writes an instruction, and returns its result.
func (b *builder) op(words ...string) string {
	value := "%" + b.name()
	b.line(append([]string{value, "="}, words...)...)
	return value
}

func (b *builder) line(words ...string) { b.body.WriteString("  " + strings.Join(words, " ") + "\n") }

// call calls a function whose arguments are all of type t.
func (b *builder) call(result, function, t string, args ...string) string {
	head := fmt.Sprintf("%s @%q", result, function)
	declaration := "declare " + head + "(" + t + strings.Repeat(", "+t, len(args)-1) + ")\n"
	if !slices.Contains(b.declarations, declaration) {
		b.declarations = append(b.declarations, declaration)
	}
	return b.op("call", head+"("+t, strings.Join(args, ", "+t+" ")+")")
}

// intrinsic calls an intrinsic that NVPTX does compile.
func (b *builder) intrinsic(name, t string, args ...string) string {
	suffix := ".f32"
	if t == "double" {
		suffix = ".f64"
	}
	return b.call(t, "llvm."+name+suffix, t, args...)
}

func (b *builder) choose(condition, t, yes, no string) string {
	return b.op("select i1", condition+",", t, yes+",", t, no)
}

func emitCall(b *builder, t string, args []string) (results []string) {
	for _, callee := range b.callees {
		results = append(results, b.call(t, callee, t, args...))
	}
	return results
}

func emitRounding(intrinsic string) func(*builder, string, []string) []string {
	return func(b *builder, t string, args []string) []string {
		return []string{b.op("fptosi", t, b.intrinsic(intrinsic, t, args[0]), "to", b.integer.scalar)}
	}
}

func emitModf(b *builder, t string, args []string) []string {
	whole := b.intrinsic("trunc", t, args[0])
	// An infinity has no fraction, where the subtraction would give NaN.
	fraction := b.choose(b.op("fcmp oeq", t, whole+",", args[0]), t, "0.0", b.op("fsub", t, args[0]+",", whole))
	return []string{b.intrinsic("copysign", t, fraction, args[0]), whole}
}

// emitPower squares and multiplies, as a CPU's run-time library does, so the
// two round alike. With a constant exponent the loop folds to a few products.
func emitPower(b *builder, t string, args []string) []string {
	i, loop := b.integer.scalar, b.name()
	negative := b.op("icmp slt", i, "%n, 0")
	magnitude := b.choose(negative, i, b.op("sub", i, "0, %n"), "%n")
	b.line("br label %" + loop)
	b.line(loop + ":")
	phi := func(t, first, next string) string {
		return b.op("phi", t, "["+first+", %"+b.block+"], [%"+loop+next+", %"+loop+"]")
	}
	product, square, bits := phi(t, "1.0", ".product"), phi(t, args[0], ".square"), phi(i, magnitude, ".bits")
	odd := b.op("trunc", i, bits, "to i1")
	b.line("%"+loop+".product = select i1", odd+",", t, b.op("fmul", t, product+",", square)+",", t, product)
	b.line("%"+loop+".square = fmul", t, square+",", square)
	b.line("%"+loop+".bits = lshr", i, bits+", 1")
	b.block = b.name()
	b.line("br i1", b.op("icmp eq", i, "%"+loop+".bits, 0")+", label %"+b.block+", label %"+loop)
	b.line(b.block + ":")
	power := "%" + loop + ".product"
	return []string{b.choose(negative, t, b.op("fdiv", t, "1.0,", power), power)}
}

// Powers of two, as LLVM writes doubles.
const (
	twoToMinus64 = "0x3BF0000000000000"
	twoTo64      = "0x43F0000000000000"
	twoTo127     = "0x47E0000000000000"
	twoTo128     = "0x47F0000000000000"
	maxInt128    = "170141183460469231731687303715884105727"
)

func (b *builder) widen(t, x string) string {
	if t == "double" {
		return x
	}
	return b.op("fpext", t, x, "to double")
}

// toUnsigned converts a double below 2^128 in two halves. The upper half has
// at most 53 significant bits, so taking it away is exact.
func (b *builder) toUnsigned(x string) string {
	half := func(x string) string { return b.call("i64", "llvm.fptoui.sat.i64.f64", "double", x) }
	upper := half(b.op("fmul double", x+",", twoToMinus64))
	lower := half(b.op("fsub double", x+",", b.op("fmul double", b.op("uitofp i64", upper, "to double")+",", twoTo64)))
	return b.op("or i128", b.op("shl i128", b.op("zext i64", upper, "to i128")+", 64")+",", b.op("zext i64", lower, "to i128"))
}

func emitToUnsigned(b *builder, t string, args []string) []string {
	x := b.widen(t, args[0])
	return []string{b.choose(b.op("fcmp oge double", x+",", twoTo128), "i128", "-1", b.toUnsigned(x))}
}

func emitToSigned(b *builder, t string, args []string) []string {
	x := b.widen(t, args[0])
	size := b.intrinsic("fabs", "double", x)
	magnitude, negative := b.toUnsigned(size), b.op("fcmp olt double", x+", 0.0")
	exact := b.choose(negative, "i128", b.op("sub i128 0,", magnitude), magnitude)
	limit := b.op("xor i128", b.op("sext i1", negative, "to i128")+",", maxInt128)
	return []string{b.choose(b.op("fcmp oge double", size+",", twoTo127), "i128", limit, exact)}
}
