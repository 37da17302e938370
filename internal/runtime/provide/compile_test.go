package provide

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

func TestKeyHoldsEveryInput(t *testing.T) {
	old, later := &cuda.Toolkit{Version: target.CUDA{Major: 12, Minor: 8}}, &cuda.Toolkit{Version: target.CUDA{Major: 13}}
	keys := map[cache.Key]bool{}
	for _, flags := range []string{"", "-G"} {
		t.Setenv("NVCC_APPEND_FLAGS", flags)
		for _, toolkit := range []*cuda.Toolkit{old, later, {Root: "/a"}, {Root: "/b"}} {
			for _, sm := range []int{80, 90} {
				for _, source := range []string{"x", "y"} {
					key, ok := Compiler{Toolkit: toolkit, Arch: target.Arch{SM: sm}}.key(t.Context(), "a", []byte(source))
					keys[key] = ok
				}
			}
		}
	}
	if len(keys) != 32 {
		t.Errorf("32 compiles share %d keys", len(keys))
	}
}

func TestCompileIsReproducible(t *testing.T) {
	toolkit, err := cuda.Find(testenv.CUDA(t))
	testenv.Check(t, err)
	source := []byte("static __device__ int unused;\n" + `extern "C" __device__ int one() { return 1; } extern "C" __device__ int two() { return 2; }`)
	c := Compiler{Toolkit: toolkit, Arch: target.Arch{SM: 90}}
	var outputs [2]Functions
	for i := range outputs {
		c.Cache, c.Runner = cache.Open(t.TempDir(), 1<<20), &tool.Runner{KeepDir: filepath.Join(t.TempDir(), "it's $odd, here")}
		outputs[i], err = c.compile(t.Context(), "a", source, []string{"one", "two"})
		testenv.Check(t, err)
	}
	var echo bytes.Buffer
	c.Runner = &tool.Runner{Echo: &echo}
	warm, err := c.compile(t.Context(), "a", source, []string{"one", "two"})
	if err != nil || echo.Len() > 0 || !bytes.Equal(warm, outputs[0]) || !bytes.Equal(warm, outputs[1]) || !bytes.Contains(warm, []byte(" one(")) {
		t.Errorf("ran %q, and got %v\n%s\nafter\n%s", &echo, err, warm, outputs[0])
	}
	if module, err := LinkFunctions([]Functions{warm}, []string{"one"}); err != nil || len(module.Symbols) != 1 || module.Lookup("one") == nil {
		t.Errorf("got %+v, %v; want one alone", module, err)
	}
	if _, err := LinkFunctions([]Functions{warm}, []string{"on"}); err == nil {
		t.Error("a function is found by a part of its name")
	}
}

func TestPTXThatLacksAFunctionIsRefused(t *testing.T) {
	text := []byte(".version 7.8\n.target sm_90\n.address_size 64\n.visible .func one() { ret; }\n")
	if _, err := splitFunctions(text, []string{"one", "two"}); err == nil {
		t.Error("PTX that ends after its first function would be cached")
	}
}

func TestKeyNoticesAnUpgradeInPlace(t *testing.T) {
	root := t.TempDir()
	files := []string{"nvvm/libdevice/libdevice.10.bc", "nvvm/bin/cicc", "include/cooperative_groups.h", "lib/libnvrtc.so"}
	keys := map[cache.Key]bool{}
	for _, content := range []string{"old", "newer"} {
		for _, name := range files {
			path := filepath.Join(root, name)
			testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
			testenv.Check(t, os.WriteFile(path, []byte(content), 0o666))
			toolkit, err := cuda.Find(root)
			testenv.Check(t, err)
			key, _ := Compiler{Toolkit: toolkit}.key(t.Context(), "a", nil)
			keys[key] = true
		}
	}
	if len(keys) != 2*len(files) {
		t.Errorf("%d toolkits share %d keys", 2*len(files), len(keys))
	}
}
