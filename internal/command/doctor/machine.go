// Package doctor finds the tools, the driver and the GPUs of a machine, and says
// where they disagree with each other or with a file.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

const rustTarget = "nvptx64-nvidia-cuda"

// Tools are what builds GPU code on this machine.
type Tools struct {
	Rustc    Rustc
	LLVMs    []llvm.Installation
	Toolkits []*cuda.Toolkit
	CUDAErr  error // why the toolkit that the user named cannot be used
}

// Rustc is the compiler that cargo would run.
type Rustc struct {
	Path      string // empty if there is none
	Err       error  // why it does not run
	Release   string // such as "1.95.0-nightly"
	LLVM      int    // major version
	Sysroot   string
	HasTarget bool // whether the nvptx standard library is installed
	// NamedSysroot is PTXLINK_SYSROOT, where the build crate and CMake then look for that library.
	NamedSysroot string
}

// A Platform is what runs GPU code, here or elsewhere. What is unknown is zero.
type Platform struct {
	Driver    target.CUDA // the newest CUDA release that it supports
	OrLater   bool        // the driver is later than any known, and so may support more
	GPUs      []GPU
	Here      bool
	DriverErr error // why this machine's driver does not work
}

// A GPU is a device, or on another machine just its architecture.
type GPU struct {
	Name string
	Arch target.Arch

	device *driver.Device
}

// FindTools looks where a link would, given its --llvm and --cuda-path.
func FindTools(ctx context.Context, llvmPath, cudaPath string) Tools {
	t := Tools{Rustc: findRustc(ctx)}
	search := llvm.Search{Override: llvmPath}
	if t.Rustc.Sysroot != "" {
		search.Inputs = []string{filepath.Join(t.Rustc.Sysroot, "lib", "rustlib", rustTarget)}
	}
	t.LLVMs = slices.Collect(search.All())
	if cudaPath == "" {
		t.Toolkits = cuda.FindAll()
	} else if toolkit, err := cuda.Find(cudaPath); err != nil {
		t.CUDAErr = err
	} else {
		t.Toolkits = []*cuda.Toolkit{toolkit}
	}
	return t
}

func findRustc(ctx context.Context) (r Rustc) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("RUSTC"), "rustc"))
	if err != nil {
		return r
	}
	r.Path = path
	ask := func(args ...string) string {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		// A check-up installs nothing.
		out, err := new(tool.Runner).RunCommand(ctx, tool.Command{Path: path, Args: args, Env: []string{"RUSTUP_AUTO_INSTALL=0"}})
		if failure, ok := errors.AsType[*tool.Error](err); ok {
			err = failure.Err // a finding is one line
		}
		r.Err = cmp.Or(r.Err, err)
		return strings.TrimSpace(string(out.Stdout))
	}
	for line := range strings.Lines(ask("-vV")) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "release":
			r.Release = value
		case "LLVM version":
			version, _ := target.ParseCUDA(value)
			r.LLVM = version.Major
		}
	}
	if r.Err == nil {
		r.Sysroot = ask("--print", "sysroot")
		r.NamedSysroot = os.Getenv("PTXLINK_SYSROOT")
		libraries, _ := os.ReadDir(filepath.Join(cmp.Or(r.NamedSysroot, r.Sysroot), "lib", "rustlib", rustTarget, "lib"))
		r.HasTarget = slices.ContainsFunc(libraries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "libcore-") })
	}
	return r
}

// FindPlatform asks this machine's driver.
func FindPlatform() Platform {
	p := Platform{Here: true}
	version, err := driver.CUDAVersion()
	if err != nil {
		if !errors.Is(err, driver.ErrNotInstalled) {
			p.DriverErr = err
		}
		return p
	}
	p.Driver = version
	devices, err := driver.Devices()
	p.DriverErr = err
	for _, d := range devices {
		p.GPUs = append(p.GPUs, GPU{d.Name, target.Arch{SM: 10*d.Major + d.Minor}, &d})
	}
	return p
}
