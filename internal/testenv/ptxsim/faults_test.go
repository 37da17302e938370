package ptxsim

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// program has a kernel with BODY for its code. There, out points to the thread's own word, which is given d at the end.
const program = `
.extern .func (.param .b64 r) malloc(.param .b64 size);
.extern .func free(.param .b64 block);
.extern .func (.param .b32 r) vprintf(.param .b64 format, .param .b64 args);
.extern .func __assertfail(.param .b64 message, .param .b64 file, .param .b32 line, .param .b64 function, .param .b64 size);
.const .align 4 .u32 primes[3] = {2, 3, 5};
.global .align 8 .u64 pointer = generic(primes)+4;
.global .align 4 .u32 lock;
.global .align 1 .u8 name[3] = {104, 105};
.global .align 1 .u8 format[16] = {37, 45, 51, 100, 124, 37, 46, 49, 102, 124, 37, 52, 115, 10};
.shared .align 16 .b8 tile[512];
.extern .shared .align 4 .b8 dynamic[];

.func (.param .b32 r) second(.param .align 4 .b8 pair[8]) {
	.reg .b32 x; .reg .b64 a;
	mov.b64 a, pair; cvta.local.u64 a, a; ld.b32 x, [a+4]; st.param.b32 [r], x; ret;
}
.func (.reg .b32 r) triangle(.reg .b32 n) {
	.reg .pred p; .reg .b32 m;
	mov.b32 r, 0; setp.eq.b32 p, n, 0; @p ret;
	sub.u32 m, n, 1; call (r), triangle, (m); add.u32 r, r, n; ret;
}
.func (.reg .b64 r) dangling() { .local .b32 x; cvta.local.u64 r, x; ret; }
.func wait() { bar.sync 0; ret; }
.func multiply() { .reg .b32 d, x, y; ` + mma + `; ret; }

.visible .entry k(.param .u64 words) {
	.reg .pred p, odd, first; .reg .b32 tid, d, x, y, never; .reg .b64 out, a, b;
	.local .align 8 .b8 frame[24];
	mov.u32 tid, %tid.x; ld.param.u64 out, [words]; mad.wide.u32 out, tid, 4, out; mov.b32 d, 0;
	and.b32 x, tid, 1; setp.eq.b32 odd, x, 1; setp.lt.u32 first, tid, 32;
	BODY;
	st.global.b32 [out], d;
}`

func run(t *testing.T, body string, l driver.Launch) (*Module, []uint32, error) {
	t.Helper()
	m := load(t, strings.Replace(program, "BODY", body, 1))
	m.StepLimit = 1 << 26
	l.Block.X, l.SharedBytes = 64, 8
	out := m.Alloc(4 * 64)
	if err := m.Run("k", l, out.Addr); err != nil {
		return m, nil, err
	}
	data, err := out.Bytes()
	words := make([]uint32, 64)
	_, _ = binary.Decode(data, binary.LittleEndian, words)
	return m, words, err
}

const (
	mma      = "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {x, y, x, y}, {d, d, d, d}, {d, d}, {d, d, d, d}"
	allocate = ".param .b64 size; .param .b64 block; st.param.b64 [size], 8; call (block), malloc, (size); ld.param.b64 a, [block]; "
	pair     = ".param .align 4 .b8 arg[8]; .param .b32 result; st.param.b32 [arg+4], tid; mov.b64 a, second; "
)

func TestFaults(t *testing.T) {
	// The instruction at fault follows the last "!", if there is one.
	for want, bodies := range map[error][]string{
		ErrTrap: {"!@odd trap", "cvta.global.u64 a, name; call __assertfail, (a, a, 7, a, 1)"},
		ErrMisaligned: {
			"!ld.b32 d, [out+2]", "!ld.global.b64 a, [lock]", "!st.local.v2.b64 [frame], {out, out}", pair + "!st.param.b64 [arg], out",
			"mov.b32 x, tile; !ldmatrix.sync.aligned.m8n8.x1.shared.b16 {d}, [x+8]", "!cp.async.ca.shared.global [tile], [out], 8",
		},
		ErrOutOfBounds: {
			"!st.b32 [out+4], d", "!ld.const.b32 d, [primes+12]", "!ld.shared.b32 d, [dynamic+8]", "!ld.local.b32 d, [frame+24]", "!st.global.b8 [name+3], d",
			"mov.b64 a, 0; !ld.b32 d, [a]", "!ld.param.b32 d, [words+8]", pair + "!st.param.b32 [arg+8], d", "call (a), dangling; !ld.b32 d, [a]",
			allocate + "call free, (block); !ld.b32 d, [a]", "call free, (out)", "call (d), triangle, (-1)",
		},
		ErrWrongSpace: {
			"!ld.shared.b32 d, [out]", "mov.b64 a, tile; !ld.b32 d, [a]", "cvta.shared.u64 a, tile; !ld.global.b32 d, [a]", "cvta.local.u64 a, frame; !ld.local.b32 d, [a]",
			"ld.global.b64 a, [pointer]; !st.b32 [a], d", "cvta.local.u64 a, frame; !atom.add.u32 d, [a], 1", "cvta.param.u64 a, words; !st.b32 [a], d",
			"cvta.local.u64 a, frame; cvta.to.shared.u64 a, a; cvt.u32.u64 x, a; !ld.shared.b32 d, [x]",
		},
		ErrUnset: {
			"setp.eq.b32 p, never, 0; !@p bra end; end:", "!ld.b32 d, [b]", "add.u32 d, never, 1", "ld.local.b32 d, [frame]", "ld.shared.b32 d, [tile]",
			allocate + "ld.b32 d, [a]", "st.local.b32 [frame], never; ld.local.u32 a, [frame]; add.u64 a, a, out; !ld.b32 d, [a]", "div.u32 d, tid, d",
			"proto: .callprototype _ (); !call b, proto", "@odd shfl.sync.idx.b32 d, tid, 0, 31, 0xaaaaaaaa", "addc.u32 d, 0, 0",
			"cp.async.ca.shared.global [tile], [out], 4; cp.async.commit_group; cp.async.wait_group 1; ld.shared.b32 d, [tile]",
		},
		ErrBadCall: {
			pair + "proto: .callprototype (.param .b32 _) _ (.param .align 8 .b8 _[8]); !call (result), a, (arg), proto",
			pair + "proto: .callprototype _ (.param .align 4 .b8 _[8]); !call a, (arg), proto",
			pair + "!call (result), second, (result)", "proto: .callprototype _ (); !call out, proto",
		},
		ErrDivergent: {
			"!@odd " + mma, "@odd bra other; !" + mma + "; bra end; other: " + mma + "; end:", "@odd bra other; !bar.sync 0; bra end; other: bar.sync 0; end:",
			"@odd bra other; call multiply; bra end; other: call multiply; end:", "!vote.sync.any.pred p, odd, 1", "@odd barrier.sync.aligned 0; barrier.sync 0",
			"mov.b32 x, tile; !@odd ldmatrix.sync.aligned.m8n8.x1.shared.b16 {d}, [x]",
		},
		ErrDeadlock:    {"!@first bar.sync 0; bar.sync 1", "@odd bar.warp.sync -1; barrier.sync 0", "!bar.sync 1, 96"},
		ErrUnsupported: {"!frobnicate.b32 d, x", "!add.wobbly.u32 d, x, x", "!add.u32 d, out, x", "!add.u32 d, x", "!mov.b32 d, 1 + 2 << 3", "!mov.u32 d, %pm0"},
		ErrStepLimit:   {"again: !bra again", "again: ld.volatile.global.b32 x, [lock]; setp.eq.b32 p, x, 0; @p bra again"},
	} {
		for _, body := range bodies {
			_, _, err := run(t, strings.ReplaceAll(body, "!", ""), driver.Launch{})
			var fault *Fault
			if !errors.Is(err, want) || !errors.As(err, &fault) || fault.Function == "" {
				t.Errorf("%s\ngot %v, want %v", body, err, want)
				continue
			}
			if _, rest, marked := strings.Cut(body, "!"); marked && (fault.Function != "k" || !strings.HasPrefix(fault.Instruction, strings.Fields(rest)[0])) {
				t.Errorf("%s\nblames another instruction: %v", body, err)
			}
		}
	}
}

func TestAFaultNamesItsThread(t *testing.T) {
	_, _, err := run(t, "mov.u32 x, %ctaid.y; mad.lo.u32 x, x, 64, tid; setp.eq.u32 p, x, 101; @p trap", driver.Launch{Grid: driver.Dim{Y: 2}})
	if want := "trap\n  at  @p trap;\n  in  k, thread {37 0 0} of block {0 1 0}"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestPrograms(t *testing.T) {
	always := func(n uint32) func(uint32) uint32 { return func(uint32) uint32 { return n } }
	itself := func(tid uint32) uint32 { return tid }
	const post = "mov.b32 x, tile; mad.lo.u32 y, tid, 4, x; st.shared.b32 [y], tid; xor.b32 y, tid, 33; mad.lo.u32 y, y, 4, x; "
	for body, want := range map[string]func(tid uint32) uint32{
		"call (d), triangle, (tid)":                 func(tid uint32) uint32 { return tid * (tid + 1) / 2 },
		"ld.global.b64 a, [pointer]; ld.b32 d, [a]": always(3),
		"cvta.shared.u64 a, dynamic; isspacep.shared p, a; selp.b32 d, 1, 0, p; isspacep.global p, a; @p trap":                                always(1),
		pair + "proto: .callprototype (.param .b32 _) _ (.param .align 4 .b8 _[8]); call (result), a, (arg), proto; ld.param.b32 d, [result]": itself,
		allocate + "st.b32 [a+4], tid; ld.b32 d, [a+4]; call free, (block)":                                                                   itself,
		"stacksave.u64 b; alloca.u64 a, 4; st.local.b32 [a], tid; ld.local.b32 d, [a]; stackrestore.u64 b":                                    itself,
		"list: .branchtargets zero, one; brx.idx x, list; one: mov.b32 d, 9; zero:":                                                           func(tid uint32) uint32 { return tid & 1 * 9 },

		// Unset bits that cannot matter.
		"st.shared.b8 [tile], 5; ld.shared.b32 x, [tile]; atom.shared.cas.b32 y, [tile], x, x; setp.ne.b32 p, x, y; @p trap; and.b32 d, y, 255": always(5),
		"st.local.b8 [frame], 5; ld.local.b32 y, [frame]; setp.eq.b32 p, y, y; selp.b32 x, tid, y, p; st.local.b32 [frame], x; @p mov.b32 d, x": itself,
		"and.b32 d, never, 0": always(0),
		"st.local.b8 [frame], tid; ld.local.b32 x, [frame]; and.b32 d, x, 255":  itself,
		"prmt.b32 x, tid, never, 0x4440; cvt.u32.u8 d, x":                       itself,
		"or.b32 x, never, 1; setp.ne.b32 p, x, 0; selp.b32 d, tid, never, p":    itself,
		"shl.b32 x, never, 8; add.u32 x, x, tid; bfe.u32 d, x, 0, 8":            itself,
		"setp.eq.b32 p, never, 0; mov.pred odd, 0; and.pred p, p, odd; @p trap": always(0),

		post + "bar.sync 0; ld.shared.b32 d, [y]":                                                          func(tid uint32) uint32 { return tid ^ 33 },
		post + "@odd bra other; barrier.sync 0; bra end; other: barrier.sync 0; end: ld.shared.b32 d, [y]": func(tid uint32) uint32 { return tid ^ 33 },
		post + "@first bar.sync 3, 64; @first ld.shared.b32 d, [y]; @!first bar.arrive 3, 64":              func(tid uint32) uint32 { return (1 - tid/32) * (tid ^ 33) },
		post + "@odd bra other; call wait; bra end; other: call wait; end: ld.shared.b32 d, [y]":           func(tid uint32) uint32 { return tid ^ 33 },
		"bar.red.popc.u32 d, 0, odd":                            always(32),
		"@odd exit; @!first exit; bar.red.popc.u32 d, 0, first": func(tid uint32) uint32 { return (1 - tid/32) * (^tid & 1) * 16 },
		"@odd bra other; shfl.sync.bfly.b32 d, tid, 1, 31, -1; bra end; other: shfl.sync.bfly.b32 d, 7, 1, 31, -1; end:": func(tid uint32) uint32 {
			return []uint32{7, tid - 1}[tid&1]
		},
		// Each thread waits for the one after it, even in its own warp.
		"sub.u32 y, 63, tid; again: ld.volatile.global.b32 d, [lock]; setp.ne.b32 p, d, y; @p bra again; red.global.add.u32 [lock], 1": func(tid uint32) uint32 { return 63 - tid },
	} {
		_, words, err := run(t, body, driver.Launch{})
		if err != nil {
			t.Errorf("%s\n%v", body, err)
		}
		for tid, got := range words {
			if got != want(uint32(tid)) {
				t.Errorf("%s\nthread %d has %d, want %d", body, tid, got, want(uint32(tid)))
				break
			}
		}
	}
}

func TestOnlyCooperativeBlocksRunAtOnce(t *testing.T) {
	const body = "red.global.add.u32 [lock], 1; again: ld.acquire.gpu.global.b32 d, [lock]; setp.lt.u32 p, d, 192; @p bra again"
	m, _, err := run(t, body, driver.Launch{Grid: driver.Dim{X: 3}, Cooperative: true})
	testenv.Check(t, err)
	lock, err := m.Global("lock")
	testenv.Check(t, err)
	if got, err := lock.Bytes(); err != nil || !slices.Equal(got, []byte{192, 0, 0, 0}) {
		t.Errorf("the count is %v, %v", got, err)
	}
	if _, _, err := run(t, body, driver.Launch{Grid: driver.Dim{X: 3}}); !errors.Is(err, ErrStepLimit) {
		t.Errorf("an ordinary launch gave %v", err)
	}
}

func TestPrintf(t *testing.T) {
	m, words, err := run(t, `st.local.b32 [frame], -7; st.local.f64 [frame+8], 2.5; cvta.global.u64 a, name; st.local.b64 [frame+16], a;
		cvta.global.u64 a, format; cvta.local.u64 b, frame; setp.lt.u32 p, tid, 2; @p call (d), vprintf, (a, b)`, driver.Launch{})
	testenv.Check(t, err)
	if want := strings.Repeat("-7 |2.5|  hi\n", 2); m.Output() != want || words[0] != 3 {
		t.Errorf("printed %q of %d arguments, want %q", m.Output(), words[0], want)
	}
}

func TestBadLaunches(t *testing.T) {
	m := load(t, ".visible .entry k(.param .align 8 .b8 pair[16]) .maxntid 64 { ret; }")
	whole := driver.Launch{ParamWords: []int{2}}
	testenv.Check(t, m.Run("k", whole, 1, 2))
	for what, err := range map[string]error{
		"no such kernel":     m.Run("other", whole, 1, 2),
		"half a parameter":   m.Run("k", driver.Launch{}, 1),
		"too many arguments": m.Run("k", whole, 1, 2, 3),
		"too many threads":   m.Run("k", driver.Launch{Block: driver.Dim{X: 65}, ParamWords: whole.ParamWords}, 1, 2),
	} {
		if err == nil {
			t.Errorf("%s: no error", what)
		}
	}
}
