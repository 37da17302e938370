package rust_test

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

var editSeed = flag.Uint64("edit-seed", 1, "the seed of the random edits")

// work counts the units that a link had, and those of them that the cache lacked.
type work struct{ compiled, codegenUnits, assembled, ptxasUnits int }

var (
	codegenUnit = regexp.MustCompile(`(?m)\.unit\d+: .*, weight \d+$`)
	foundUnit   = regexp.MustCompile(`\.unit\d+: found in the cache`)
)

func (l cachedLink) work(flags ...string) ([]byte, work) {
	cubin, log := l.logged(flags...)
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

// mostUnits allows for a renamed kernel's old unit and new one, those of its entry point, and the panics' locations.
const mostUnits = 6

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
				if w.compiled > mostUnits || w.assembled > mostUnits || w.ptxasUnits < 3*mostUnits {
					t.Errorf("%s: %+v", what, w)
				}
			}
		})
	}
}

// linesIn returns, for each function of a cubin, the lines that it has of a file.
func linesIn(t *testing.T, cubin []byte, file string) map[string][]int {
	path := filepath.Join(t.TempDir(), "k.cubin")
	testenv.Check(t, os.WriteFile(path, cubin, 0o666))
	text, err := toolchain.Output(exec.CommandContext(t.Context(), testenv.CUDATool(t, "nvdisasm"), "-c", "-g", path))
	testenv.Check(t, err)
	lines, function := map[string][]int{}, ""
	for _, match := range regexp.MustCompile(`\.section\s+\.text\.(\w+)|`+file+`", line (\d+)`).FindAllStringSubmatch(text, -1) {
		if line, err := strconv.Atoi(match[2]); err != nil {
			function = match[1]
		} else if at, found := slices.BinarySearch(lines[function], line); !found {
			lines[function] = slices.Insert(lines[function], at, line)
		}
	}
	return lines
}

func TestMovedLinesAreRightInCodeFromTheCache(t *testing.T) {
	testenv.Rust(t)
	testenv.CUDA(t)
	for _, profile := range []kernels.Profile{kernels.ReleaseDebugInfo, kernels.Debug} {
		for _, arch := range []string{"--arch=sm_90", "--arch=sm_100"} {
			t.Run(profile.Name+arch, func(t *testing.T) {
				t.Parallel()
				// So many that each step in a table of lines takes more bytes.
				const moved = 20000
				p, cache := kernels.Generate(40), t.TempDir()
				builds, err := p.BuildEdits(profile, kernels.Edit{Apply: func(source string, _ int) string { return strings.Repeat("\n", moved) + source }})
				testenv.Check(t, err)
				cachedLink{t, builds[0], cache}.work(arch)
				l := cachedLink{t, builds[1], cache}
				warm, w := l.work(arch)
				if locations := map[bool]int{true: 1}[profile == kernels.Debug]; w.compiled != locations || w.assembled != locations {
					t.Errorf("%+v", w)
				}
				whole, _ := l.run(arch, "--split=none")
				got, want := linesIn(t, warm, "many_40.rs"), linesIn(t, whole, "many_40.rs")
				if len(want) < 40 || !maps.EqualFunc(got, want, slices.Equal) {
					t.Errorf("the functions' lines are\n%v\nand assembled whole they are\n%v", got, want)
				}
				if profile == kernels.Debug {
					above, _, _ := strings.Cut(p.Source, "fn scramble")
					if got, want := declaredLine(t, warm, "scramble"), 1+moved+strings.Count(above, "\n"); got != want {
						t.Errorf("scramble is declared on line %d, want %d", got, want)
					}
				}
			})
		}
	}
}

// The build crate has rustc name a package's files from no folder.
func TestAMovedLineRecompilesNoFileThatHasNoFolder(t *testing.T) {
	testenv.CUDA(t)
	source := "#![no_std]\n#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n"
	for i := range 200 {
		source += fmt.Sprintf("#[unsafe(no_mangle)] #[unsafe(link_section = \".kernel\")] extern \"C\" fn k%d(x: &mut u32) { *x ^= %[1]d }\n", i)
	}
	cache := t.TempDir()
	for moved := range 2 {
		build := testenv.CompileRust(t, testenv.Crate{Source: strings.Repeat("\n", moved) + source, Opt: "0", Debug: true, Flags: []string{"-Zremap-cwd-prefix="}})
		cubin, w := cachedLink{t, build, cache}.work()
		if line := declaredLine(t, cubin, "k0"); line != 3+moved || moved > 0 && w.compiled+w.assembled > 0 {
			t.Errorf("moved by %d, the kernel is on line %d: %+v", moved, line, w)
		}
	}
}

func declaredLine(t *testing.T, cubin []byte, function string) int {
	f, err := elf.NewFile(bytes.NewReader(cubin))
	testenv.Check(t, err)
	section := func(name string) []byte {
		data, err := f.Section(name).Data()
		testenv.Check(t, err)
		return data
	}
	data, err := dwarf.New(section(".debug_abbrev"), nil, nil, section(".debug_info"), nil, nil, nil, nil)
	testenv.Check(t, err)
	for r := data.Reader(); ; {
		entry, err := r.Next()
		if testenv.Check(t, err); entry == nil {
			return 0
		} else if line, ok := entry.Val(dwarf.AttrDeclLine).(int64); ok && entry.Val(dwarf.AttrName) == function {
			return int(line)
		}
	}
}

func TestACubinHasItsSourceFilesTimeAndSizeAsTheyAreNow(t *testing.T) {
	testenv.CUDA(t)
	dir, cache := t.TempDir(), t.TempDir()
	source, ptx := filepath.Join(dir, "k.rs"), filepath.Join(dir, "k.ptx")
	testenv.Check(t, os.WriteFile(ptx, fmt.Appendf(nil, ".version 7.8\n.target sm_90\n.address_size 64\n.visible .entry k() {\n.loc 1 7 1\nret;\n}\n.file 1 %q\n", source), 0o666))
	for _, split := range []string{"--split=none", "--split=max"} {
		for size := range 2 {
			testenv.Check(t, errors.Join(os.WriteFile(source, make([]byte, size), 0o666), os.Chtimes(source, time.Time{}, time.Unix(int64(100+size), 0))))
			cmd := exec.CommandContext(t.Context(), testenv.Ptxlink(t), ptx, "--emit=cubin", "-Xptxas=-lineinfo", split, "-o", "-")
			cmd.Env = append(toolchain.Environ(), "PTXLINK_CACHE_DIR="+cache)
			cubin, err := toolchain.Output(cmd)
			if testenv.Check(t, err); !strings.Contains(cubin, string([]byte{'k', '.', 'r', 's', 0, 1, byte(100 + size), byte(size)})) {
				t.Errorf("with %s, the cubin lacks the stamp of a file of %d bytes", split, size)
			}
		}
	}
}

func TestAnEditLeavesADependencysDebugUnitsAlone(t *testing.T) {
	testenv.Rust(t)
	testenv.CUDA(t)
	p, err := kernels.Named("public_nom")
	testenv.Check(t, err)
	builds, err := p.BuildEdits(kernels.Debug, kernels.Edits[0])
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
