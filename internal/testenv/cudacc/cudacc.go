// Package cudacc compiles CUDA C++ for tests and benchmarks, with nvcc or clang.
// Both are slow, so every result is cached.
package cudacc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// Nvcc compiles source as NAME.cu and returns the path of the output, which is
// called output. The flags say what to make, as -dc or -cubin does.
func Nvcc(output, source string, flags ...string) (string, error) {
	nvcc, err := toolchain.CUDATool("nvcc")
	if err != nil {
		return "", err
	}
	return compile(nvcc, output, source, flags)
}

// Clang is like Nvcc for clang++.
func Clang(output, source string, flags ...string) (string, error) {
	clang, setUp, err := ClangCommand()
	if err != nil {
		return "", err
	}
	return compile(clang, output, source, append(setUp, flags...))
}

func compile(compiler, output, source string, flags []string) (string, error) {
	info, err := os.Stat(compiler)
	if err != nil {
		return "", err
	}
	key := fmt.Sprintf("%q %d %q %q %q", compiler, info.Size(), output, flags, source)
	dir, err := toolchain.Cached("cudacc", key, func(dir string) error {
		name := strings.TrimSuffix(output, filepath.Ext(output)) + ".cu"
		if err := toolchain.WriteFiles(dir, map[string]string{name: source}); err != nil {
			return err
		}
		cmd := exec.Command(compiler, append([]string{name, "-o", output}, flags...)...)
		cmd.Dir, cmd.Env = dir, toolchain.Environ()
		_, err := toolchain.Output(cmd)
		return err
	})
	return filepath.Join(dir, output), err
}

// ClangCommand returns clang++ and the flags that let it use the toolkit. clang
// knows only NVIDIA's own layout, so it is shown one made of links.
func ClangCommand() (clang string, flags []string, err error) {
	if clang, err = toolchain.SystemLLVM("clang++"); err != nil {
		return "", nil, err
	}
	root, err := toolchain.CUDA()
	if err != nil {
		return "", nil, err
	}
	dir, err := toolchain.Cached("clang-cuda", root, func(dir string) error { return layOut(dir, root) })
	return clang, []string{"--cuda-path=" + dir, "-idirafter", filepath.Join(dir, "missing"), "-Wno-unknown-cuda-version"}, err
}

func layOut(dir, root string) error {
	toolkit, err := cuda.Find(root)
	if err != nil {
		return err
	}
	parts := []struct {
		link, file string
		find       func(string) (string, error)
	}{
		{"bin", "ptxas", toolkit.Tool},
		{"include", "cuda_runtime.h", toolkit.Header},
		{"lib64", "libcudart_static.a", toolkit.Library},
		{"nvvm/libdevice", "", func(string) (string, error) { return toolkit.Libdevice() }},
	}
	// clang includes this header of cuRAND's in every compilation, and needs
	// nothing from it. A toolkit without cuRAND is 200 MB smaller.
	if err := toolchain.WriteFiles(dir, map[string]string{"missing/curand_mtgp32_kernel.h": "", "nvvm/.keep": ""}); err != nil {
		return err
	}
	for _, p := range parts {
		path, err := p.find(p.file)
		if err != nil {
			return err
		}
		if err := os.Symlink(filepath.Dir(path), filepath.Join(dir, p.link)); err != nil {
			return err
		}
	}
	return nil
}

// Symbols returns cuobjdump's list of the device symbols in a file, one for
// each line and architecture, sorted.
func Symbols(path string) ([]string, error) {
	cuobjdump, err := toolchain.CUDATool("cuobjdump")
	if err != nil {
		return nil, err
	}
	listing, err := toolchain.Output(exec.Command(cuobjdump, "-symbols", path))
	if err != nil {
		return nil, err
	}
	var symbols []string
	arch := ""
	for line := range strings.Lines(listing) {
		if name, ok := strings.CutPrefix(line, "arch = "); ok {
			arch = name
		} else if strings.HasPrefix(line, "STT_") {
			symbols = append(symbols, strings.Join(strings.Fields(arch+line), " "))
		}
	}
	if len(symbols) == 0 {
		return nil, fmt.Errorf("cuobjdump finds no symbols in %s", path)
	}
	slices.Sort(symbols)
	return symbols, nil
}
