//go:build linux

package mixed_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// randomCrate declares types T0, T1 and so on, each made of numbers and earlier ones, and a kernel that takes each.
func randomCrate(random *rand.Rand, count int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	number := func() string { return pick("u8", "i16", "u32", "f32", "f64", "i128", "usize", "bool", "char") }
	var small []string // types that may be fields, without the sizes growing
	field := func() string {
		inner := number()
		if len(small) > 0 && random.IntN(2) == 0 {
			inner = pick(small...)
		}
		return strings.ReplaceAll(pick("@", "@", "@", "[@; 3]", "[[@; 2]; 1]", "[@; 0]", "(u8, @, u16)", "Option<@>", "*const @", "*mut [@; 2]", "*const [@]",
			"Option<&'static @>", "core::mem::MaybeUninit<@>", "core::marker::PhantomData<@>", "Option<extern \"C\" fn(u8)>", "Both<@, u16>"), "@", inner)
	}
	fields := func(of func() string) string {
		var all []string
		for _, i := range random.Perm(6)[:1+random.IntN(4)] {
			all = append(all, []string{"a", "class", "tag", "r#const", "größe", "made"}[i]+": "+of())
		}
		return "{ " + strings.Join(all, ", ") + " }"
	}
	var w strings.Builder
	w.WriteString("#![no_std]\n#![allow(warnings)]\n#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n#[derive(Clone, Copy)]\npub struct Both<A, B>(A, B);\n")
	for i := range count {
		name := fmt.Sprint("T", i)
		var declaration string
		switch random.IntN(6) {
		case 0:
			declaration = pick("#[repr(C, packed)]", "#[repr(C, packed(2))]", "#[repr(packed(4))]") + " pub struct @ " + fields(number)
		case 1:
			declaration = "#[repr(C)] pub union @ " + fields(field)
		case 2:
			declaration = pick("", "#[repr(u8)]", "#[repr(C)]", "#[repr(C, i16)]") + " pub enum @ { A, B" + fields(field) + ", C(" + field() + ") }"
		case 3:
			declaration = pick("#[repr(u8)] pub enum @ { A = 200, B }", "#[repr(i64)] pub enum @ { A = i64::MIN, B = -1 }", "#[repr(u64)] pub enum @ { A = u64::MAX, B = 0 }", "pub enum @ { NULL, B }")
		default:
			declaration = pick("", "#[repr(C)]", "#[repr(C, align(16))]") + " pub struct @ " + fields(field)
		}
		fmt.Fprintf(&w, "#[derive(Clone, Copy)] %s\n", strings.Replace(declaration, "@", name, 1))
		fmt.Fprintf(&w, "#[unsafe(no_mangle)] #[unsafe(link_section = \".kernel\")] pub unsafe extern \"C\" fn k%d(to: *mut %s, value: %[2]s) { unsafe { *to = value } }\n", i, name)
		fmt.Fprintf(&w, "#[unsafe(no_mangle)] pub extern \"C\" fn f%d(value: %s) -> %[2]s { value }\n", i, name)
		if i < count/3 {
			small = append(small, name)
		}
	}
	return w.String()
}

// The header asserts the layouts that rustc found, so the test is that both of C++'s compilations accept it.
func TestHeadersOfRandomTypes(t *testing.T) {
	t.Parallel()
	const count = 60
	p := project{t, t.TempDir()}
	testenv.Check(t, toolchain.WriteFiles(p.dir, map[string]string{
		"Cargo.toml": toolchain.Manifest("types", "[workspace]"), "src/lib.rs": randomCrate(rand.New(rand.NewPCG(1, 0)), count),
	}))
	p.ptxlink("crate", ".", "--arch=sm_90", "-o", "types.o", "--header=types.rs.h")
	if kernels := strings.Count(p.read("types.rs.h"), "PTXLINK_KERNEL void"); kernels != count {
		t.Errorf("the header has %d kernels", kernels)
	}

	// The device link compares each call from C++ with Rust's definition.
	calls := ""
	for i := range count {
		if strings.Contains(p.read("types.rs.h"), fmt.Sprintf(" f%d(::types::T%[1]d value)", i)) {
			calls += fmt.Sprintf("__global__ void call%d(types::T%[1]d *p) { *p = types::f%[1]d(*p); }\nvoid launch%[1]d() { call%[1]d<<<1, 1>>>(0); }\n", i)
		}
	}
	if functions := strings.Count(calls, "__global__"); functions < count*3/4 {
		t.Errorf("the header has only %d functions", functions)
	}
	testenv.Check(t, toolchain.WriteFiles(p.dir, map[string]string{"main.cu": "#include \"types.rs.h\"\n" + calls + "int main() {}\n"}))
	p.nvcc("-dc", "-std=c++11", "-Werror=all-warnings", "main.cu", "-o", "main.o")
	p.program("program", "main.o", "types.o")
}
