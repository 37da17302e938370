package rust_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

var editSeed = flag.Uint64("edit-seed", 1, "the seed of the random edits")

// work counts the units that a link had, and those that it found in the cache.
type work struct{ compiled, codegenUnits, assembled, ptxasUnits int }

var (
	codegenUnit = regexp.MustCompile(`(?m)\.unit\d+: .*, weight \d+$`)
	foundUnit   = regexp.MustCompile(`\.unit\d+: found in the cache`)
)

func (l cachedLink) work() ([]byte, work) {
	cubin, log := l.logged()
	w := work{codegenUnits: len(codegenUnit.FindAllString(log, -1)), assembled: strings.Count(log, "/ptxas ")}
	w.compiled, w.ptxasUnits = w.codegenUnits-len(foundUnit.FindAllString(log, -1)), w.assembled+strings.Count(log, ".cubin: found in the cache")
	return cubin, w
}

// nameAt returns the name of the kernel whose body starts at a place.
func nameAt(source string, body int) string {
	name, _, _ := strings.Cut(source[strings.LastIndex(source[:body], "fn ")+len("fn "):], "(")
	return name
}

var (
	removeKernel = kernels.Edit{Name: "removed kernel", Apply: func(source string, body int) string {
		return strings.Replace(source, " "+nameAt(source, body)+",", "", 1)
	}}
	renameKernel = kernels.Edit{Name: "renamed kernel", Apply: func(source string, body int) string {
		name := nameAt(source, body)
		return regexp.MustCompile(`\b`+name+`\b`).ReplaceAllString(source, name+"000")
	}}
)

func TestRandomEditsGiveAColdLinksBytes(t *testing.T) {
	testenv.Rust(t)
	testenv.CUDA(t)
	for _, profile := range []kernels.Profile{kernels.Release, kernels.ReleaseDebugInfo, kernels.Debug} {
		t.Run(profile.Name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*editSeed, uint64(len(profile.Name))))
			p, cache := kernels.Generate(80), t.TempDir()
			edits := append([]kernels.Edit{removeKernel, renameKernel}, kernels.Edits...)
			random.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
			for i := 0; i <= len(edits); i++ {
				what := "at first"
				if bodies := p.Bodies(); i > 0 {
					p.Source, what = edits[i-1].Apply(p.Source, bodies[1+random.IntN(len(bodies)-2)]), "after the "+edits[i-1].Name
				}
				build, err := p.Build(profile)
				testenv.Check(t, err)
				l := cachedLink{t, build, cache}
				warm, w := l.work()
				if i == 0 {
					continue
				}
				if cold, _ := l.run("--no-cache"); !bytes.Equal(warm, cold) {
					t.Errorf("%s, the cubin differs from a cold link's", what)
				}
				// With debug information, the code below an edit has new lines.
				if profile == kernels.Release && (w.compiled > 3 || w.assembled > 4 || w.ptxasUnits < 10) {
					t.Errorf("%s: %+v", what, w)
				}
			}
		})
	}
}

// An edit that moves no line leaves alone the units with debug information too, whatever it adds to the module.
func TestAnEditCompilesOnlyItsOwnUnits(t *testing.T) {
	testenv.Rust(t)
	testenv.CUDA(t)
	for _, profile := range []kernels.Profile{kernels.Release, kernels.ReleaseDebugInfo, kernels.Debug} {
		t.Run(profile.Name, func(t *testing.T) {
			t.Parallel()
			p, cache := kernels.Generate(200), t.TempDir()
			builds, err := p.BuildEdits(profile, kernels.Edit{Apply: func(source string, body int) string {
				return source[:body] + "out.exact([case.x, 1.5][case.thread as usize / 600] + case.seed.reverse_bits() as u16 as f64);" + source[body:]
			}})
			testenv.Check(t, err)
			cachedLink{t, builds[0], cache}.work()
			if _, w := (cachedLink{t, builds[1], cache}).work(); w.compiled > 3 || w.assembled > 3 || w.codegenUnits < 7 || w.assembled == 0 {
				t.Errorf("%+v", w)
			}
		})
	}
}

func TestAMovedLineLeavesADependencysDebugUnitsAlone(t *testing.T) {
	testenv.Rust(t)
	testenv.CUDA(t)
	p, err := kernels.Named("public_nom")
	testenv.Check(t, err)
	builds, err := p.BuildEdits(kernels.Debug, kernels.Edits[len(kernels.Edits)-1])
	testenv.Check(t, err)
	cache := t.TempDir()
	cachedLink{t, builds[0], cache}.work()
	if _, w := (cachedLink{t, builds[1], cache}).work(); w.compiled > 2 || w.assembled > 2 || w.ptxasUnits < 6 || w.assembled == 0 {
		t.Errorf("%+v", w)
	}
}

func TestAMovedLineChangesOnlyThePanicsLocations(t *testing.T) {
	testenv.CUDA(t)
	source := `#![feature(abi_ptx)]
#![no_std]
#[unsafe(no_mangle)]
static mut LINE: u32 = 0;

#[panic_handler]
#[unsafe(link_section = ".panic_location")]
fn panic(info: &core::panic::PanicInfo) -> ! {
    unsafe { (&raw mut LINE).write_volatile(info.location().unwrap().line()) };
    loop {}
}
`
	for i := range 200 {
		source += fmt.Sprintf("#[unsafe(no_mangle)]\nextern \"ptx-kernel\" fn k%d(x: &mut [u64; 9], i: usize) { x[i] = x[i / 2] %% %d }\n", i, i+3)
	}
	cache := t.TempDir()
	var cubins [2][]byte
	var w work
	for i, source := range []string{source, "// One more line.\n" + source} {
		build, err := testenv.Rust(t).Compile(toolchain.Crate{Source: source})
		testenv.Check(t, err)
		cubins[i], w = cachedLink{t, build, cache}.work()
	}
	if w.compiled != 1 || w.assembled != 1 || w.codegenUnits < 3 || bytes.Equal(cubins[0], cubins[1]) {
		t.Errorf("%+v; the same bytes: %t", w, bytes.Equal(cubins[0], cubins[1]))
	}
}
