package punning_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	integers = []string{"i1", "i8", "i16", "i32", "i64"}
	floats   = []string{"half", "float", "double"}
	widths   = map[string]int{"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "half": 16, "float": 32, "double": 64}
	suffixes = map[string]string{"half": "f16", "float": "f32", "double": "f64"}
)

// Each thread has two words of input, and then its results.
const (
	inputWords = 2
	rowWords   = 8
)

type value struct{ typ, name string }

func (v value) String() string { return v.typ + " " + v.name }

func (v value) isFloat() bool { return suffixes[v.typ] != "" }

// A kernel is a chain of operations in LLVM's assembly language, which keeps changing the type that it takes bits for.
type kernel struct {
	*rand.Rand
	code   strings.Builder
	values []value
	names  int
	// declarations holds the lines that the module needs, by name.
	declarations map[string]string
}

func oneOf[T any](k *kernel, choices ...T) T { return choices[k.IntN(len(choices))] }

func (k *kernel) name() string {
	k.names++
	return fmt.Sprint("v", k.names)
}

func (k *kernel) compute(typ, format string, args ...any) value {
	v := value{typ, "%" + k.name()}
	fmt.Fprintf(&k.code, "  %s = %s\n", v.name, fmt.Sprintf(format, args...))
	k.values = append(k.values, v)
	return v
}

func (k *kernel) cast(how string, v value, to string) value {
	return k.compute(to, "%s %s to %s", how, v, to)
}

// another returns an earlier value of a type, or a constant.
func (k *kernel) another(typ string) string {
	if all := slices.DeleteFunc(slices.Clone(k.values), func(v value) bool { return v.typ != typ }); len(all) > 0 && k.IntN(3) > 0 {
		return oneOf(k, all...).name
	} else if suffixes[typ] != "" {
		return oneOf(k, "0.0", "1.0", "-1.0", "2.5")
	} else if typ == "i1" {
		return "true"
	}
	return oneOf(k, "0", "1", "-1", "5", "77")
}

func (k *kernel) test(v value) value {
	if v.isFloat() {
		return k.compute("i1", "fcmp %s %s, %s", oneOf(k, "oeq", "olt", "une"), v, k.another(v.typ))
	}
	return k.compute("i1", "icmp %s %s, %s", oneOf(k, "eq", "ne", "ult", "slt"), v, k.another(v.typ))
}

func (k *kernel) pun(v value) value {
	if v.isFloat() {
		return k.cast("bitcast", v, fmt.Sprint("i", widths[v.typ]))
	} else if widths[v.typ] < 16 {
		v = k.cast(oneOf(k, "zext", "zext", "sext"), v, oneOf(k, "i16", "i32", "i64"))
	}
	return k.cast("bitcast", v, map[int]string{16: "half", 32: "float", 64: "double"}[widths[v.typ]])
}

func (k *kernel) convert(v value) value {
	to := oneOf(k, slices.Concat(integers[1:], floats, floats)...)
	switch toFloat, wider := suffixes[to] != "", widths[to] > widths[v.typ]; {
	case to == v.typ:
		return v
	case v.isFloat() && toFloat:
		return k.cast(map[bool]string{true: "fpext", false: "fptrunc"}[wider], v, to)
	case v.isFloat():
		name := fmt.Sprintf("@llvm.%s.sat.%s.%s", oneOf(k, "fptosi", "fptoui"), to, suffixes[v.typ])
		k.declarations[name] = fmt.Sprintf("declare %s %s(%s)", to, name, v.typ)
		return k.compute(to, "call %s %s(%s)", to, name, v)
	case toFloat:
		return k.cast(oneOf(k, "uitofp", "sitofp"), v, to)
	case wider:
		return k.cast(oneOf(k, "zext", "sext"), v, to)
	}
	return k.cast("trunc", v, to)
}

// The first few kinds of step only change a value's type.
const typeSteps, allSteps = 8, 14

func (k *kernel) step(v value, kinds int) value {
	switch choice := k.IntN(kinds); {
	case choice < 4:
		return k.pun(v)
	case choice < typeSteps:
		return k.convert(v)
	case choice == 8:
		return k.test(v)
	case choice == 9:
		return k.compute(v.typ, "select %s, %s, %s %s", k.test(oneOf(k, k.values...)), v, v.typ, k.another(v.typ))
	case choice == 10:
		name, typ := "@pass."+v.typ, v.typ
		if widths[typ] < 32 && !v.isFloat() {
			extension := oneOf(k, "signext", "zeroext")
			name, typ = name+"."+extension, typ+" "+extension
		}
		k.declarations[name] = fmt.Sprintf("define weak %s %s(%s %%x) noinline {\n  ret %[1]s %%x\n}", v.typ, name, typ)
		return k.compute(v.typ, "call %s %s(%s %s)", v.typ, name, typ, v.name)
	case choice == 11 && v.typ != "i1":
		to := oneOf(k, slices.DeleteFunc(slices.Concat(integers[1:], floats), func(t string) bool { return widths[t] > widths[v.typ] })...)
		fmt.Fprintf(&k.code, "  store %s, ptr %%stack\n", v)
		return k.compute(to, "load %s, ptr %%stack", to)
	case v.isFloat():
		return k.compute(v.typ, "%s %s, %s", oneOf(k, "fadd", "fmul", "fsub"), v, k.another(v.typ))
	}
	return k.compute(v.typ, "%s %s, %s", oneOf(k, "and", "or", "xor", "add", "sub"), v, k.another(v.typ))
}

// show stores a value in a word of the row, sometimes only behind a test.
func (k *kernel) show(v value, word int) {
	if v.typ == "i1" {
		v = k.cast("zext", v, "i8")
	}
	place, guarded, known := k.name(), k.IntN(3) == 0, len(k.values)
	fmt.Fprintf(&k.code, "  %%%s = getelementptr i64, ptr %%row, i64 %d\n", place, word)
	if guarded {
		fmt.Fprintf(&k.code, "  br %s, label %%%s.set, label %%%[2]s.done\n%[2]s.set:\n", k.test(v), place)
		if !v.isFloat() && v.typ != "i64" {
			v = k.cast(oneOf(k, "zext", "sext"), v, "i64")
		}
		k.values = k.values[:known]
	} else if v.isFloat() && k.IntN(2) == 0 {
		v = k.compute(v.typ, "fadd %s, %s", v, k.compute(v.typ, "load %s, ptr %%%s", v.typ, place).name)
	}
	if fmt.Fprintf(&k.code, "  store %s, ptr %%%s\n", v, place); guarded {
		fmt.Fprintf(&k.code, "  br label %%%s.done\n%[1]s.done:\n", place)
	}
}

// flagNaNs sets the last word of the row if any float is one, since a GPU may give it any bits.
func (k *kernel) flagNaNs() {
	seen := value{"i1", "false"}
	for _, v := range slices.Clone(k.values) {
		if v.isFloat() {
			seen = k.compute("i1", "or %s, %s", seen, k.compute("i1", "fcmp uno %s, 0.0", v).name)
		}
	}
	fmt.Fprintf(&k.code, "  %%flag = getelementptr i64, ptr %%row, i64 %d\n  store %s, ptr %%flag\n", rowWords-1, seen)
}

// generate returns kernels called k0, k1 and so on.
func generate(seed uint64, kernels int, flagsNaNs bool) string {
	var module strings.Builder
	declarations := map[string]string{}
	for i := range kernels {
		k := &kernel{Rand: rand.New(rand.NewPCG(seed, uint64(i))), declarations: declarations}
		fmt.Fprintf(&k.code, "  %%stack = alloca i64\n  %%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n")
		fmt.Fprintf(&k.code, "  %%row = getelementptr [%d x i64], ptr %%p, i32 %%thread\n  %%second = getelementptr i64, ptr %%row, i64 1\n", rowWords)
		k.compute("i64", "load i64, ptr %%second")
		k.compute("i64", "load i64, ptr %%row")
		for word := inputWords; word < inputWords+1+i%3; word++ {
			v := oneOf(k, k.values...)
			if k.IntN(2) == 0 {
				v = k.test(v)
			}
			if v.typ == "i1" && k.IntN(3) == 0 {
				v = k.compute("i1", "and %s, %s", v, k.test(k.values[0]).name)
			}
			if v.typ == "i1" && k.IntN(2) == 0 {
				v = k.pun(v)
			}
			kinds := oneOf(k, typeSteps, allSteps)
			for range 2 + k.IntN(kinds/2-1) {
				v = k.step(v, kinds)
			}
			k.show(v, word)
		}
		// What ptxas believes of a float shows best in a test of it.
		if all := slices.DeleteFunc(slices.Clone(k.values), func(v value) bool { return !v.isFloat() }); len(all) > 0 {
			k.show(k.compute("i1", "fcmp oeq %s, 0.0", oneOf(k, all...)), rowWords-2)
		}
		if flagsNaNs {
			k.flagNaNs()
		}
		fmt.Fprintf(&module, "define ptx_kernel void @k%d(ptr %%p) {\n%s  ret void\n}\n", i, &k.code)
	}
	for _, name := range slices.Sorted(maps.Keys(declarations)) {
		module.WriteString(declarations[name] + "\n")
	}
	return module.String() + "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
}
