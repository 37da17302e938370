//go:build unix

package device

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// TestGPUStatics checks that rustc, which takes them for ordinary statics, neither folds a
// constant that the host writes, nor splits, shrinks or merges what is in shared memory.
func TestGPUStatics(t *testing.T) {
	dir := storeCubins(t, func(p profile) []byte {
		library := testenv.CompileRust(t, p.crate(t, testenv.Crate{Name: "library", Type: "rlib", Source: source(t, "statics_library.rs")}))
		text := link(t, testenv.CompileRust(t, p.crate(t, testenv.Crate{Source: source(t, "statics.rs"), Deps: []*testenv.Build{library}})))
		counts := map[string]int{`(?m)^\s*(\.\w+ )?\.shared `: 7, `\.visible \.const .* (SCALE|WEIGHTS|OFFSET)\b`: 3}
		for name, size := range map[string]int{"SPLIT": 32, "FLAG": 16, "SCALAR": 16, "LEFT": 128, "RIGHT": 128, "COMMON": 128, "BUFFER": 128} {
			counts[`\.shared \.align 16 \.b8 \S*`+name+`\S*\[`+strconv.Itoa(size)+`\]`] = 1
		}
		if !p.debug {
			counts[`ld\.const\S* .*\[SCALE\]`], counts[`ld\.const\S* .*\[WEIGHTS\+4\]`] = 1, 1
		}
		wantCounts(t, text, counts)
		return text
	})
	gpu := hopper(t)
	for _, p := range profiles {
		t.Run(p.name, func(t *testing.T) {
			module, out := load(t, gpu, dir, p.name), upload(t, gpu, make([]uint32, 32*8))
			check := func(scaled, offset uint32) {
				run(t, module, "statics", driver.Launch{Block: driver.Dim{X: 32}}, out.Addr)
				all := download[uint32](t, out)
				for i := range uint32(32) {
					want := [8]uint32{scaled + offset, 33, 77, 15, 131 - i, 231 - i, 331 - i + offset, 400 + (i+1)%32}
					if got := [8]uint32(all[8*i:]); got != want {
						t.Errorf("thread %d has %d, want %d", i, got, want)
						break
					}
				}
			}
			check(0, 1)
			for name, values := range map[string][]uint32{"SCALE": {3}, "WEIGHTS": {5, 6, 7}, "OFFSET": {1000}} {
				constant, err := module.Global(name)
				testenv.Check(t, err)
				testenv.Check(t, driver.Write(constant, values))
			}
			check(18, 1000)
		})
	}
}

func TestGPUBounds(t *testing.T) {
	dir := storeCubins(t, func(p profile) []byte {
		text := link(t, p.compile(t, source(t, "bounds.rs")))
		wantCounts(t, text, map[string]int{`\.maxntid 64\b`: 1, `\.minnctapersm 2\b`: 1, `\.reqntid 8, 4\b`: 1, `\.reqnctapercluster 2, 3\b`: 1, `\.maxnreg 32\b`: 1})
		if !p.debug {
			usage := testenv.Run(t, testenv.CUDATool(t, "cuobjdump"), "-res-usage", assemble(t, text))
			if registers(usage, "narrow") > 32 || registers(usage, "wide") <= 32 {
				t.Errorf("want the limit alone to keep a kernel within 32 registers:\n%s", usage)
			}
		}
		return text
	})
	gpu := hopper(t)
	const refused = 0
	for _, p := range profiles {
		module := load(t, gpu, dir, p.name)
		for _, c := range []struct {
			kernel string
			launch driver.Launch
			want   uint32
		}{
			{"at_most", driver.Launch{Block: driver.Dim{X: 64}}, 64},
			{"at_most", driver.Launch{Block: driver.Dim{X: 33}}, 33},
			{"at_most", driver.Launch{Block: driver.Dim{X: 96}}, refused},
			{"exactly", driver.Launch{Block: driver.Dim{X: 8, Y: 4}}, 804},
			{"exactly", driver.Launch{Block: driver.Dim{X: 8, Y: 2}}, refused},
			{"clustered", driver.Launch{Grid: driver.Dim{X: 4, Y: 3}}, 203},
			{"clustered", driver.Launch{Grid: driver.Dim{X: 3, Y: 3}}, refused},
			{"narrow", driver.Launch{}, 1},
		} {
			k, err := module.Kernel(c.kernel)
			testenv.Check(t, err)
			out := upload(t, gpu, make([]uint32, 64))
			err = k.Run(c.launch, out.Addr)
			if got := download[uint32](t, out)[0]; got != c.want || (err != nil) != (c.want == refused) {
				t.Errorf("%s: %s in a grid of %d and blocks of %d gave %d and the error %v, want %d", p.name, c.kernel, c.launch.Grid, c.launch.Block, got, err, c.want)
			}
		}
	}
}

// registers finds a kernel's count in cuobjdump's listing.
func registers(usage, kernel string) int {
	match := regexp.MustCompile(`Function ` + kernel + `:\s+REG:(\d+)`).FindStringSubmatch(usage)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(match[1])
	return n
}
