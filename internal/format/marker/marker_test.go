package marker_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/marker"
	"github.com/ptxlink/ptxlink/internal/target"
)

func TestMarkers(t *testing.T) {
	for section, want := range map[string]*marker.Marker{
		"": nil, ".text.hot": nil, ".init_array": nil, ".global": nil, ".cold": nil,
		".kernel": {}, ".shared": {Space: llvmir.SharedMemory}, ".const": {Space: llvmir.ConstantMemory}, ".constant": {Space: llvmir.ConstantMemory},
		".kernel,block=8x4x2, min_blocks = 3": {Bounds: marker.Bounds{Block: marker.Extent{8, 4, 2}, MinBlocks: 3}},
		".kernel,fast_math=true,ftz=false":    {Floats: target.Floats{FastMath: target.On, FTZ: target.Off}},
	} {
		if got, err := marker.Parse(section); err != nil || (got == nil) != (want == nil) || got != nil && !reflect.DeepEqual([]any{got.Space, got.Bounds, got.Floats}, []any{want.Space, want.Bounds, want.Floats}) {
			t.Errorf("%q is %+v, %v; want %+v", section, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for section, want := range map[string]string{
		".kernal": `".kernel"?`, "kernel": `".kernel"?`, ".Kernel": `".kernel"?`, ".kernels": `".kernel"?`, ".kernel.256": `".kernel"?`,
		".shard": `".shared"?`, "__shared__": `".shared"?`, ".shraed": `".shared"?`, ".constnat": `".constant"?`, ".cnst": `".const"?`,
		".option,k":                              `".options"?`,
		".shared,align=16":                       "takes no options",
		".kernel,":                               `no option ""`,
		".kernel,block":                          "such as 256",
		".kernel,block=0":                        "positive",
		".kernel,block=1x1x1x1":                  "one to three",
		".kernel,block=-1":                       "positive",
		".kernel,block=99999999999999999999":     "limits",
		".kernel,block=1025":                     "1024 threads",
		".kernel,block=1x1x65":                   "64 threads in z",
		".kernel,block=8,max_threads=8":          "both",
		".kernel,block=8,block=8":                "twice",
		".kernel,stack_size=600000":              "524288 bytes",
		".kernel,recursion_depth=40000":          "32768 calls",
		".kernel,stack_size=9,recursion_depth=9": "both",
		".kernel,max_registers=256":              "255 registers",
		".kernel,cluster=17":                     "16 blocks",
		".kernel,fmad=1":                         "true or false",
	} {
		if m, err := marker.Parse(section); m != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want an error with %q", section, err, want)
		}
	}
}

func TestLimitsOfOneArchitecture(t *testing.T) {
	for _, c := range []struct {
		options string
		sm      int
		fits    bool
	}{
		{"block=512,min_blocks=4", 80, true}, {"block=512,min_blocks=4", 86, false}, {"block=512,min_blocks=3", 86, true},
		{"block=1,min_blocks=33", 90, false}, {"min_blocks=2", 90, false}, {"cluster=2", 89, false}, {"cluster=2", 90, true},
	} {
		m, _ := marker.Parse(".kernel," + c.options)
		if err := m.Suit(target.Arch{SM: c.sm}); (err == nil) != c.fits {
			t.Errorf("%s on sm_%d: %v", c.options, c.sm, err)
		}
	}
}

func TestABlockIsAcceptedJustIfAGPUCanLaunchIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		x, y, z := 1+random.IntN(20), 1+random.IntN(4), 1+random.IntN(80)
		m, err := marker.Parse(fmt.Sprintf(".kernel,block=%dx%dx%d", x, y, z))
		if legal := x*y*z <= 1024 && z <= 64; legal != (err == nil) || legal && m.Block.Size() != x*y*z {
			t.Fatalf("%dx%dx%d gives %+v, %v", x, y, z, m, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(".kernel,max_threads=16x16,min_blocks=2,cluster=2,ftz=true")
	f.Add(".shraed")
	f.Fuzz(func(t *testing.T, section string) {
		m, err := marker.Parse(section)
		if m == nil {
			return
		}
		if err != nil || m.Block.Size() > 1024 || m.MaxThreads.Size() > 1024 || m.Cluster.Size() > 16 {
			t.Errorf("%q gives %+v, %v", section, m, err)
		}
		_ = m.Suit(target.Baseline)
	})
}

func TestOptions(t *testing.T) {
	got, err := marker.ParseOptions(".options,k,block=#x#,layout=#:#,fmad=true", []uint64{16, 8, 0, 1<<64 - 1})
	if want := (&marker.Options{Item: "k", Kernel: "block=16x8,fmad=true", Layout: []uint64{0, 1<<64 - 1}}); err != nil || !got.Equal(want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for section, want := range map[string]string{
		".options": "names no", ".options,block=#": "names no", ".options,k": "has 0 #", ".options,k,block=#x#": "has 2 #",
		".options,k,,block=#": "no name", ".options,k,layout=#:": "colons", ".options,k,layout=#,layout=1": "twice",
	} {
		if o, err := marker.ParseOptions(section, []uint64{1}); o != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want an error with %q", section, err, want)
		}
	}
}

func FuzzParseOptions(f *testing.F) {
	f.Add(".options,k,block=#x#,layout=1:2", uint64(32), uint64(32))
	f.Add(".options,k,layout=#:#", uint64(0), uint64(1<<64-1))
	f.Fuzz(func(t *testing.T, section string, a, b uint64) {
		o, err := marker.ParseOptions(section, []uint64{a, b})
		if err != nil {
			return
		}
		if o.Item == "" || strings.Contains(o.Kernel, "#") {
			t.Errorf("%q gives %+v", section, o)
		}
		if m, err := new(marker.Marker).With(o.Kernel); err == nil && m.Block.Size() > 1024 {
			t.Errorf("%q gives %+v", section, m)
		}
	})
}
