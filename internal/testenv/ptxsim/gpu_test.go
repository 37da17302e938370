package ptxsim

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A family is forms that must give the same results on a GPU.
type family struct {
	in, out format
	// An .approx form may be off by so many units in the last place, or by so much.
	ulps     uint64
	absolute float64
	codes    []string
}

// integerForms have a # for each of some widths.
func integerForms(widths string, codes ...string) (f family) {
	for width := range strings.FieldsSeq(widths) {
		for _, code := range codes {
			f.codes = append(f.codes, strings.ReplaceAll(code, "#", width))
		}
	}
	return f
}

const (
	modes            = ".<rn,rz,rm,rp>"
	orderedRelations = "<eq,ne,lt,le,gt,ge>"
	floatRelations   = "<eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan>"
	// withinPi keeps a32 where the error of a sine is stated.
	withinPi = "min.f32 a32, a32, 3.14; max.f32 a32, a32, -3.14; "
	// smallIntegers makes r0 to r5 floats of two bits, in any of the formats, so that no sum of products is rounded.
	smallIntegers = "mov.b64 {r0, r1}, a64; mov.b64 {r2, r3}, b64; mov.b64 {r4, r5}, c64; mov.b32 r6, 0x3f800000; " +
		"lop3.b32 r0, r0, M, E, 0xea; lop3.b32 r1, r1, M, E, 0xea; lop3.b32 r2, r2, M, E, 0xea; " +
		"lop3.b32 r3, r3, M, E, 0xea; lop3.b32 r4, r4, M, E, 0xea; lop3.b32 r5, r5, M, E, 0xea; "
	fourResults = "; mad.lo.u32 r8, r8, 3, r9; mad.lo.u32 r10, r10, 5, r11; mov.b64 d64, {r8, r10}"
)

func mmaForm(shapeAndTypes, mask, exponent string) string {
	return strings.NewReplacer("M", mask, "E", exponent).Replace(smallIntegers) +
		"mma.sync.aligned." + shapeAndTypes + " {r8, r9, r10, r11}, {r0, r1, r2, r3}, {r4, r5}, {r6, r6, r6, r6}" + fourResults
}

var families = []family{
	integerForms("16 32 64",
		"<add,sub,mul.lo,mul.hi,div,rem,min,max>.<s,u># d#, a#, b#", "<mad.lo,mad.hi,sad>.<s,u># d#, a#, b#, c#", "<neg,abs>.s# d#, a#",
		"<and,or,xor>.b# d#, a#, b#", "<not,cnot>.b# d#, a#", "<shl.b,shr.u,shr.s># d#, a#, b32", "setp."+orderedRelations+".<s,u># p|q, a#, b#",
		"set.lt.xor.<u32,f32>.s# d32, a#, b#, pc", "slct.b#.s32 d#, a#, b#, c32", "cvt.<s,u><8,16,32,64>.<s,u># d64, a#", "cvt.<s,u>#.<s,u>8 d#, a16",
		"cvt.sat.<s,u>8.<s,u># d32, a#", "cvt.sat.<u#.s,s#.u># d#, a#", "cvt"+modes+".<f16,f32,f64>.<s,u># d64, a#", "ld.global.<s,u,b><8,16> d#, [own]"),
	integerForms("32 64",
		"<popc.b,clz.b,bfind.u,bfind.s,bfind.shiftamt.u,bfind.shiftamt.s># d32, a#", "brev.b# d#, a#",
		"and.b32 b32, b32, 255; and.b32 c32, c32, 255; bfe.<s,u># d#, a#, b32, c32", "and.b32 b32, b32, 255; bfi.b# d#, a#, c#, b32, 9",
		"add.cc.u# d#, a#, b#; addc.cc.u# d#, d#, c#; addc.u# d#, d#, 0", "sub.cc.u# d#, a#, b#; subc.cc.u# d#, d#, c#; subc.u# d#, d#, 0",
		"mad.<lo,hi>.cc.<s,u># d#, a#, b#, c#; madc.<lo,hi>.u# d#, a#, b#, d#",
		"red.global.<add.u,min.s,min.u,max.s,max.u,and.b,or.b,xor.b># [own], b#; ld.global.b# d#, [own]",
		"atom.cas.b# d#, [own], b#, c#; ld.b64 d64, [own]", "match.any.sync.b# d32, a#, -1", "match.all.sync.b# d32|p, a#, -1"),
	integerForms("32",
		"mad.wide.<s,u>32 d64, a32, b32, c64", "mul.wide.<s,u>16 d32, a16, b16", "<add,sub>.sat.s32 d32, a32, b32", "mad.hi.sat.s32 d32, a32, b32, c32",
		"mad24.<lo,hi>.<s,u>32 d32, a32, b32, c32", "<dp4a,dp2a.lo,dp2a.hi>.<s,u>32.<s,u>32 d32, a32, b32, c32", "<add,min,max>.<s,u>16x2 d32, a32, b32",
		"<min,max>.relu.s32 d32, a32, b32", "shf.<l,r>.<wrap,clamp>.b32 d32, a32, c32, b32", "lop3.b32 d32, a32, b32, c32, <0x1a,0x96,0xe8>",
		"prmt.b32<,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16> d32, a32, c32, b32", "<bmsk.wrap.b,bmsk.clamp.b,szext.wrap.s,szext.clamp.s,szext.clamp.u>32 d32, a32, b32",
		"and.b32 b32, b32, 31; fns.b32 d32, a32, b32, <0,1,3,-1,-2>", "red.shared.<inc,dec>.u32 [near], b32; ld.shared.b32 d32, [near]",
		".reg .b128 x, y; mov.b128 x, {a64, a64}; mov.b128 y, {c64, b64}; atom.cas.b128 x, [own], x, y; ld.b64 d64, [own]",
		"and.b32 b32, b32, 31; shfl.sync.<up,down,bfly,idx>.b32 d32|p, c32, b32, <0,31,0x181f,0x1800>, -1", "vote.sync.<all,any,uni>.pred p, pa, -1",
		"vote.sync.ballot.b32 d32, pb, -1", "redux.sync.<add.s,min.s,max.u,and.b,or.b,xor.b>32 d32, a32, -1", "bar.red.popc.u32 d32, 1, pb",
		"barrier.red.<and,or>.pred p, 1, pa", "cp.async.cg.shared.global [near], [own+16], 16, 5; cp.async.wait_all; ld.shared.b64 d64, [near]",
		"ldmatrix.sync.aligned.m8n8.x4<,.trans>.shared.b16 {r8, r9, r10, r11}, [near]"+fourResults, "movmatrix.sync.aligned.m8n8.trans.b16 d32, c32",
		"stmatrix.sync.aligned.m8n8.x2<,.trans>.shared.b16 [near], {c32, b32}; bar.sync 0; ld.shared.b64 d64, [near]",
		mmaForm("m16n8k16.row.col.f32.f16.f16.f32", "0x83008300", "0x40004000"), mmaForm("m16n8k16.row.col.f32.bf16.bf16.f32", "0x80608060", "0x40004000"),
		mmaForm("m16n8k8.row.col.f32.tf32.tf32.f32", "0x80600000", "0x40000000"), mmaForm("m16n8k32.row.col.s32.<s,u>8.<s,u>8.s32", "-1", "0")),
	{in: single, out: single, codes: []string{
		"<add,sub,mul>" + modes + "<,.ftz,.sat>.f32 d32, a32, b32", "fma" + modes + "<,.ftz,.sat>.f32 d32, a32, b32, c32", "div" + modes + "<,.ftz>.f32 d32, a32, b32",
		"<sqrt,rcp>" + modes + "<,.ftz>.f32 d32, a32", "<neg,abs><,.ftz>.f32 d32, a32", "<min,max><,.ftz,.NaN,.xorsign.abs>.f32 d32, a32, b32", "copysign.f32 d32, a32, b32",
		"cvt.<rni,rzi,rmi,rpi,sat><,.ftz>.f32.f32 d32, a32", "red.<global.add.f32 [own],shared.add.f32 [near]>, b32; ld.global.b32 r0, [own]; ld.shared.b32 r1, [near]; " +
			"setp.eq.b32 p, r0, a32; selp.b32 d32, r1, r0, p; mov.pred p, 0",
		"min.f32 a32, a32, 0f7F800000; cvt.<rna,rn,rz>.tf32.f32 d32, a32; and.b32 d32, d32, 0xffffe000",
	}},
	{in: single, codes: []string{
		"setp." + floatRelations + "<,.ftz>.f32 p, a32, b32", "testp.<finite,infinite,number,notanumber,normal,subnormal>.f32 p, a32",
		"cvt.<rni,rzi,rmi,rpi><,.ftz>.<s,u><8,16,32,64>.f32 d64, a32", "cvt.<rn,rz><,.relu,.satfinite>.<f16,bf16>x2.f32 d32, a32, b32", "slct.b32.f32 d32, b32, c32, a32",
	}},
	{in: single, out: half, codes: []string{"cvt" + modes + "<,.sat>.f16.f32 d16, a32"}},
	{in: single, out: brain, codes: []string{"cvt" + modes + ".bf16.f32 d16, a32"}},
	{in: single, out: double, codes: []string{"cvt<,.ftz>.f64.f32 d64, a32"}},
	{in: single, out: single, ulps: 4, absolute: 0x1p-125, codes: []string{"<rcp,sqrt,rsqrt,ex2>.approx<,.ftz>.f32 d32, a32", "div.<approx,full><,.ftz>.f32 d32, a32, b32"}},
	{in: single, out: single, ulps: 4, absolute: 0x1p-20, codes: []string{"lg2.approx<,.ftz>.f32 d32, a32", withinPi + "<sin,cos>.approx.f32 d32, a32"}},
	{in: single, out: single, ulps: 1 << 13, codes: []string{"tanh.approx.f32 d32, a32"}},
	{in: double, out: double, codes: []string{
		"<add,sub,mul,div>" + modes + ".f64 d64, a64, b64", "fma" + modes + ".f64 d64, a64, b64, c64", "<sqrt,rcp>" + modes + ".f64 d64, a64", "<neg,abs>.f64 d64, a64",
		"<min,max,copysign>.f64 d64, a64, b64", "cvt.<rni,rzi,rmi,rpi,sat>.f64.f64 d64, a64", "red.add.f64 [own], b64; ld.b64 d64, [own]",
	}},
	{in: double, out: double, ulps: 4 << 32, absolute: 0x1p-1021, codes: []string{"<rcp,rsqrt>.approx.ftz.f64 d64, a64"}},
	{in: double, codes: []string{"setp." + floatRelations + ".f64 p, a64, b64", "cvt.<rni,rzi,rmi,rpi>.<s,u><8,16,32,64>.f64 d64, a64"}},
	{in: double, out: single, codes: []string{"cvt" + modes + "<,.ftz>.f32.f64 d32, a64"}},
	{in: double, out: half, codes: []string{"cvt" + modes + ".f16.f64 d16, a64"}},
	{in: half, out: half, codes: []string{
		"<add,sub,mul><,.ftz,.sat>.f16 d16, a16, b16", "fma.rn<,.ftz,.sat,.relu>.f16 d16, a16, b16, c16", "<neg,abs>.f16 d16, a16", "<min,max><,.NaN>.f16 d16, a16, b16",
		"cvt.<rni,rzi>.f16.f16 d16, a16", "red.add.noftz.f16 [own], b16; ld.b16 d16, [own]",
	}},
	{in: half, out: single, codes: []string{"cvt.f32.f16 d32, a16"}},
	{in: half, codes: []string{
		"<add,mul,min>.f16x2 d32, a32, b32", "fma.rn.f16x2 d32, a32, b32, c32", "setp.<lt,neu>.f16x2 p|q, a32, b32", "set.gt.<u32,f16x2>.f16x2 d32, a32, b32",
		"cvt.<rni,rzi>.<s,u><16,32,64>.f16 d64, a16",
	}},
	{in: brain, out: brain, codes: []string{"<add,sub,mul,min,max>.bf16 d16, a16, b16", "fma.rn<,.relu>.bf16 d16, a16, b16, c16", "<neg,abs>.bf16 d16, a16"}},
	{in: brain, out: single, codes: []string{"cvt.f32.bf16 d32, a16"}},
	{in: brain, codes: []string{"<add,mul,max>.bf16x2 d32, a32, b32", "fma.rn.bf16x2 d32, a32, b32, c32", "setp.<le,nan>.bf16 p, a16, b16"}},
}

func (f family) forms() (forms []form) {
	for _, code := range f.codes {
		for _, code := range expand(code) {
			forms = append(forms, form{code, f.in})
		}
	}
	return forms
}

func (f family) module() []byte {
	text := []byte(header)
	for i, form := range f.forms() {
		text = append(text, form.kernel(fmt.Sprint("k", i))...)
	}
	return text
}

func (f family) near(a, b uint64) bool {
	return same(f.out, a, b) || max(a, b)-min(a, b) <= f.ulps || f.absolute > 0 && math.Abs(f.out.decode(a)-f.out.decode(b)) <= f.absolute
}

// This keeps the GPU's test from being the first to find a form that one side cannot run.
func TestFormsAssembleAndRun(t *testing.T) {
	for _, f := range families {
		ptxtest.Assemble(t, f.module(), "-O0")
		for _, form := range f.forms() {
			m := load(t, form.kernel("k"))
			if err := m.Run("k", driver.Launch{Block: formLaunch.Block}, m.Alloc(32*64).Addr); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestGPUInstructionsMatchTheSimulator(t *testing.T) {
	gpu := testenv.GPU(t)
	if gpu.Device.Major < 9 {
		t.Skipf("needs sm_90, not %s", gpu.Device.Arch())
	}
	for i, f := range families {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			module, err := gpu.Load(f.module())
			testenv.Check(t, err)
			for i, form := range f.forms() {
				rows := form.rows()
				got := runOnGPU(t, gpu, module, fmt.Sprint("k", i), rows)
				want, set := form.simulate(t)
				var wrong []string
				for i, row := range rows {
					// What the simulator leaves unset, such as a quotient by zero, is the machine's choice.
					if set[i] && !f.near(got[4*i+3], want[i]) {
						wrong = append(wrong, fmt.Sprintf("for %#x the GPU has %#x, the simulator %#x", row[:3], got[4*i+3], want[i]))
					}
				}
				if len(wrong) > 0 {
					t.Errorf("%s: %d differ\n%s\n%s", form.code, len(wrong), wrong[0], wrong[len(wrong)-1])
				} else if !slices.Contains(set, true) {
					t.Errorf("%s: no result is set", form.code)
				}
			}
		})
	}
}

func runOnGPU(t *testing.T, gpu *driver.Context, module *driver.Module, name string, rows [][4]uint64) []uint64 {
	t.Helper()
	var words []uint64
	for _, row := range rows {
		words = append(words, row[:]...)
	}
	buffer, err := driver.Upload(gpu, words)
	testenv.Check(t, err)
	kernel, err := module.Kernel(name)
	testenv.Check(t, err)
	testenv.Check(t, kernel.Run(formLaunch, buffer.Addr))
	words, err = driver.Download[uint64](buffer)
	testenv.Check(t, err)
	testenv.Check(t, buffer.Free())
	return words
}
