//go:build unix

package manual_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// Each of these tests follows its pages on any machine. Only the commands that launch a kernel take a GPU.

func TestGPUReadme(t *testing.T) {
	runLeft(t, testenv.Stored(t, "steps", func(later string) {
		newReader(t, later).follow(t, "README.md")
	}))
}

func TestGPUTutorialAndWhatFollows(t *testing.T) {
	runLeft(t, testenv.Stored(t, "steps", func(later string) {
		r := newReader(t, later)
		r.follow(t, "docs/tutorial.md")
		for _, name := range []string{"test", "share-code", "debug", "publish"} {
			t.Run(name, func(t *testing.T) { r.inCopy(t).follow(t, "docs/how-to/"+name+".md") })
		}
	}))
}

// inExample returns a reader in a copy of an example, which finds the crates where a clone has them.
func inExample(t *testing.T, name, later string) *reader {
	t.Helper()
	r, root := newReader(t, later), testenv.Root(t)
	r.run(t, step{Command: fmt.Sprintf("ln -s %q . && tar c -C %q --exclude=target examples/%s | tar x && cd examples/%[3]s", filepath.Join(root, "crates"), root, name)})
	return r
}

func TestGPUCUDAPages(t *testing.T) {
	for page, example := range map[string]string{"cuda-builds": "cuda-cmake", "whole-program": "cuda-cmake", "inspect": "cuda-cmake", "rust-and-cpp": "mixed"} {
		t.Run(page, func(t *testing.T) {
			runLeft(t, testenv.Stored(t, "steps", func(later string) {
				testenv.CUDA(t)
				testenv.Program(t, "cmake")
				inExample(t, example, later).follow(t, "docs/how-to/"+page+".md")
			}))
		})
	}
}

func TestRustWithoutTheBuildCrate(t *testing.T) {
	testenv.CUDA(t)
	r := newReader(t, "")
	r.env = append(r.env, "CARGO_TARGET_NVPTX64_NVIDIA_CUDA_RUSTFLAGS=--sysroot="+testenv.Rust(t).Sysroot, "CARGO_BUILD_BUILD_DIR="+t.TempDir())
	r.follow(t, "docs/how-to/rust-without-build-crate.md")
}

func TestOtherFrontEnds(t *testing.T) {
	r := newReader(t, "")
	r.standIns = append(r.standIns, "/usr/lib/clc/nvptx64--nvidiacl.bc", testenv.Libclc(t))
	r.addToPath(t, testenv.Zig(t), testenv.LDC(t), testenv.LLVM(t, "clang"))
	r.follow(t, "docs/how-to/front-ends.md")
	for _, language := range []string{"zig", "d", "c", "opencl"} {
		r.run(t, step{"ptxlink inspect " + language + ".ptx", []string{"kernel fill("}})
	}
}

// test/install runs the example that this page quotes.
func TestPythonPageQuotesItsExample(t *testing.T) {
	dir := filepath.Join(testenv.Root(t), "examples", "python")
	source := string(testenv.ReadFile(t, dir, "on_tensor.py")) + string(testenv.ReadFile(t, dir, "inlined.py"))
	for _, b := range readPage(t, "docs/how-to/python.md").blocks {
		if b.language == "python" && !strings.Contains(source, b.text) {
			t.Errorf("examples/python does not have:\n%s", b.text)
		}
	}
}

func TestGoProgram(t *testing.T) {
	r := newReader(t, "")
	// test/install runs the page's go get. A workspace spares compiling the module again.
	r.standIns = append(r.standIns, "go get github.com/ptxlink/ptxlink/link", fmt.Sprintf("go work init . %q", testenv.Root(t)))
	r.follow(t, "docs/how-to/go.md")
}
