//go:build unix

package device

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/cudacc"
)

// A control is one setting of the float controls.
type control struct {
	name string
	// flags are the same for ptxlink and for nvcc, whose -fmad=false they may override.
	flags []string
	// options are those of #[kernel].
	options string
	twins   []twin
}

var controls = []control{
	{"exact", nil, "fmad = false", slices.Concat(products(), quotients(), roots(), denormals(), approximated(), library())},
	{"fmad", []string{"--fmad=true"}, "fmad = true", slices.Concat(products(), within(fusionUlps, slices.Concat(approximated(), library())))},
	{"ftz", []string{"--ftz=true"}, "ftz = true", slices.Concat(products(), quotients(), roots(), denormals(), approximated(), library())},
	{"prec_div", []string{"--prec-div=false"}, "prec_div = false",
		loosen(slices.Concat(quotients(), roots(), approximated(), library()), "1.0 / u", "1.0 / u.sqrt()", "u.exp()")},
	{"prec_sqrt", []string{"--prec-sqrt=false"}, "prec_sqrt = false", loosen(slices.Concat(quotients(), roots(), approximated(), library()), "1.0 / u.sqrt()")},
	{"fast_math", []string{"--use_fast_math"}, "fast_math = true",
		slices.Concat(products(), quotients(), roots(), denormals(), approximated(), fromC(), within(fusionUlps, library()))},
}

// fusionUlps allows for the compilers' choices of which of libdevice's products to fuse.
const fusionUlps = 4

// loosen allows for the twins in which the compilers choose different approximations, each within 2 ulps.
func loosen(twins []twin, rust ...string) []twin {
	for i := range twins {
		if slices.Contains(rust, twins[i].rust) {
			twins[i].ulps = 4
		}
	}
	return twins
}

// The twins of this file have the floats u, v and w, and the doubles x, y and z.

func products() []twin {
	return pairs("u * v + w", "u * v + w", "w - u * v", "w - u * v", "x * y + z", "x * y + z", "u.mul_add(v, w)", "fmaf(u, v, w)")
}

func quotients() []twin {
	return pairs("u / v", "u / v", "1.0 / u", "1 / u", "u / 3.0", "u / 3", "x / y", "x / y")
}

func roots() []twin {
	return pairs("u.sqrt()", "sqrtf(u)", "1.0 / u.sqrt()", "1 / sqrtf(u)", "v / u.sqrt()", "v / sqrtf(u)", "x.sqrt()", "sqrt(x)")
}

func denormals() []twin {
	return pairs("u + v", "u + v", "u * v", "u * v", "u < v", "u < v", "u.floor()", "floorf(u)", "u as f64", "f64(u)", "x as f32", "f32(x)",
		"fast::exp(u)", "__expf(u)", "fast::div(u, v)", "__fdividef(u, v)")
}

// approximated has the methods that --use_fast_math replaces.
func approximated() []twin {
	return append(each(pairs("u.$F()", "$Ff(u)"), "F", "sin", "cos", "tan", "exp", "exp2", "log2", "log10", "tanh"),
		pairs("u.ln()", "logf(u)", "u.powf(v)", "powf(u, v)")...)
}

// library has some that stay libdevice's.
func library() []twin {
	return pairs("u.asin()", "asinf(u)", "u.cbrt()", "cbrtf(u)", "u.atan2(v)", "atan2f(u, v)", "u.hypot(v)", "hypotf(u, v)", "x.exp()", "exp(x)")
}

// fromC has what --use_fast_math approximates and the crate has no method for.
func fromC() []twin {
	return pairs(`unsafe extern "C" { fn exp10f(x: f32) -> f32; } exp10f(u)`, "exp10f(u)",
		`unsafe extern "C" { fn sincosf(x: f32, sin: &mut f32, cos: &mut f32); } let (mut s, mut c) = (0.0, 0.0); sincosf(u, &mut s, &mut c); (s, c)`,
		"f32 s, c; sincosf(u, &s, &c); return both(s, c);")
}

// kernel names a twin's kernel. Each has its own, since what two twins share would not be fused.
func (c control) kernel(twin int) string { return fmt.Sprint(c.name, "_", twin) }

func (c control) rust(options string) string {
	var b strings.Builder
	for i, twin := range c.twins {
		fmt.Fprintf(&b, `#[kernel(%s)] pub unsafe fn %s(out: *mut u64, inputs: *mut Input) { unsafe {
	let Input { a, b, x, y, z, .. } = *inputs.add(id());
	let (u, v, w) = (f32::from_bits(a as u32), f32::from_bits((a >> 32) as u32), f32::from_bits(b as u32));
	*out.add(%d + id()) = Bits::bits({ %s });
} }
`, options, c.kernel(i), i*threads, twin.rust)
	}
	return b.String()
}

func (c control) nvcc(t *testing.T) []byte {
	t.Helper()
	var b strings.Builder
	b.WriteString(cudaPrelude(t))
	for i, twin := range c.twins {
		fmt.Fprintf(&b, `extern "C" __global__ void %s(u64 *out, Input *inputs) {
	Input in = inputs[id()]; f64 x = in.x, y = in.y, z = in.z;
	f32 u = __uint_as_float(in.a), v = __uint_as_float(in.a >> 32), w = __uint_as_float(in.b);
	out[%d + id()] = bits([&] { %s }());
}
`, c.kernel(i), i*threads, statements(twin.cuda))
	}
	flags := append([]string{"-ptx", "-arch=sm_90", "-w"}, c.flags...)
	if !c.fuses() {
		flags = append(flags, "-fmad=false")
	}
	path, err := cudacc.Nvcc("controls.ptx", b.String(), flags...)
	testenv.Check(t, err)
	return testenv.ReadFile(t, path)
}

func (c control) fuses() bool { return c.name == "fmad" || c.name == "fast_math" }

// link returns the PTX of a link that has the control as its flags.
func (c control) link(t *testing.T, p profile) []byte {
	t.Helper()
	return link(t, p.compile(t, rustPrelude(t)+c.rust("")), c.flags...)
}

// linkTogether returns the PTX of one crate, in which every control's kernels have it as their own.
func linkTogether(t *testing.T, p profile) []byte {
	t.Helper()
	text := rustPrelude(t)
	for _, c := range controls {
		text += c.rust(c.options)
	}
	return link(t, p.compile(t, text))
}

// controlInputs packs x, y and z into a and b as floats, so that no conversion on the GPU flushes them.
func controlInputs() []uint64 {
	words := twinInputs()
	single := func(double uint64) uint64 { return uint64(math.Float32bits(float32(math.Float64frombits(double)))) }
	for in := range slices.Chunk(words, inputWords) {
		in[0], in[1] = single(in[3])<<32|single(in[2]), single(in[4])
	}
	return words
}

func TestGPUControlsMatchNvcc(t *testing.T) {
	scopes := []string{"link", "kernel"}
	dir := testenv.Stored(t, "cubins", func(dir string) {
		keep := func(name string, text []byte) { writeFile(t, dir, name, testenv.ReadFile(t, assemble(t, text))) }
		for _, p := range profiles {
			keep(p.name, linkTogether(t, p))
		}
		for _, c := range controls {
			keep(c.name, c.nvcc(t))
			for _, p := range profiles {
				keep(c.name+"-"+p.name, c.link(t, p))
			}
		}
	})
	gpu, inputs := hopper(t), controlInputs()
	in := upload(t, gpu, inputs)
	for _, c := range controls {
		results := func(t *testing.T, name string) []uint64 {
			t.Helper()
			module, out := load(t, gpu, dir, name), upload(t, gpu, make([]uint64, threads*len(c.twins)))
			for i := range c.twins {
				run(t, module, c.kernel(i), twinLaunch, out.Addr, in.Addr)
			}
			return download[uint64](t, out)
		}
		want := results(t, c.name)
		for _, p := range profiles {
			for i, name := range []string{c.name + "-" + p.name, p.name} {
				t.Run(c.name+"/"+scopes[i]+"/"+p.name, func(t *testing.T) { compare(t, c.twins, inputs, results(t, name), want) })
			}
		}
	}
}

// TestControlsGiveNvccsInstructions checks with no GPU the twins that must agree in every bit.
func TestControlsGiveNvccsInstructions(t *testing.T) {
	together := linkTogether(t, release)
	for _, c := range controls {
		cuda := c.nvcc(t)
		for scope, text := range map[string][]byte{"link": c.link(t, release), "kernel": together} {
			for i, twin := range c.twins {
				if got, want := instructions(text, c.kernel(i)), instructions(cuda, c.kernel(i)); len(want) == 0 || twin.ulps == 0 && !slices.Equal(got, want) {
					t.Errorf("%s for the %s: %s\n\thas %s\n\tand in C++ %s", c.name, scope, twin.rust, got, want)
				}
			}
		}
	}
}

var (
	// Subtraction is left out, since compilers spell it as a sum or as a product with -1.
	floatInstruction = regexp.MustCompile(`\s((?:add|mul|fma|div|rcp|r?sqrt|sin|cos|tanh|ex2|lg2|cvt|setp\.lt)\.[\w.]*f(?:32|64)[\w.]*)\s`)
	// nvcc may leave it to ptxas to fuse a product, by giving it no rounding mode.
	fusing = strings.NewReplacer("mul.f", "fma.rn.f")
)

// instructions returns the kinds of float arithmetic in a kernel.
func instructions(text []byte, kernel string) []string {
	_, body, _ := strings.Cut(string(text), ".entry "+kernel+"(")
	body, _, _ = strings.Cut(body, "\n}")
	found := map[string]bool{}
	for _, match := range floatInstruction.FindAllStringSubmatch(body, -1) {
		found[fusing.Replace(match[1])] = true
	}
	return slices.Sorted(maps.Keys(found))
}
