package kernels

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// steps are the statements that generated kernels are made of. Each takes a
// constant. One indexes a shared table, and one calls a shared function.
var steps = []string{
	"v = v.wrapping_mul(%d | 1).rotate_left(9);",
	"v ^= v >> (%d %% 31 + 1);",
	"v = v.wrapping_add((case.r * %d.0) as i64 as u64);",
	"if v & 4 == 0 { v = !v ^ %d }",
	"for i in 0..case.thread %% 5 { v = mix(v, i as u64 + %d) }",
	"v ^= TABLE[(case.thread as usize + %d %% 100) / 150];",
	"v = scramble(v, %d);",
}

const generatedPrelude = `#![no_std]
use harness::*;

static TABLE: [u64; 8] = [2, 3, 5, 7, 11, 13, 17, 19];

#[inline(never)]
fn scramble(v: u64, key: u64) -> u64 {
    mix(v, key) % (key + 1) ^ v
}
`

// Generate returns a program of count small kernels, no two alike. A larger
// program starts with the kernels of a smaller one.
func Generate(count int) Program {
	random := rand.New(rand.NewPCG(1, 2))
	var source strings.Builder
	source.WriteString(generatedPrelude)
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("kernel_%d", i)
		fmt.Fprintf(&source, "\nfn %s(case: &Case, out: &mut Out) {\n    let mut v = case.seed ^ %d;\n", names[i], i)
		for range 4 {
			fmt.Fprintf(&source, "    "+steps[random.IntN(len(steps))]+"\n", 1+random.IntN(1<<20))
		}
		source.WriteString("    out.int(v);\n}\n")
	}
	fmt.Fprintf(&source, "\nkernels!(%s);\n", strings.Join(names, ", "))
	return Program{Name: fmt.Sprintf("many_%d", count), Source: source.String(), Benchmark: true, Generated: count}
}
