// Package identity describes ptxlink and the tools that a link would use, so that a build system
// can tell when a link with the same inputs would give another output.
package identity

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// A Request holds the options of a link that choose its tools.
type Request struct {
	CUDAPath string
	LLVM     llvm.Search
	// Native is set if the link is for this machine's GPUs.
	Native bool
}

// A Report is what --print-identity prints. Published crates read it, so no field may go or change its meaning.
type Report struct {
	// Identity differs whenever a tool does.
	Identity string `json:"identity"`
	// Files are the tools, and the paths that led to them.
	Files []string `json:"files"`
	// Absent are places where a toolkit would be preferred, if one were installed there.
	Absent []string `json:"absent"`
	// Variables are those that steer the choice of tools, or the tools.
	Variables []string `json:"variables"`
	// Versions has what each tool that is a script prints for --version. Unlike Identity, it is the same on any machine.
	Versions string `json:"versions"`
	// Fatbin is set if there is a toolkit with the programs that make one.
	Fatbin bool `json:"fatbin"`
	// GPUs are the architectures of this machine's GPUs that the toolkit builds for, if the request is Native.
	GPUs []string `json:"gpus"`
	// Warnings say why there is no Fatbin, or why GPUs lacks one, unless the machine plainly has no toolkit or GPU.
	Warnings []string `json:"warnings"`
}

// Describe finds the tools. It fails only where a link would: if the toolkit that the request names is none.
func Describe(ctx context.Context, request Request) (*Report, error) {
	r := &Report{Absent: []string{}, GPUs: []string{}, Warnings: []string{}}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program's own file: %w", err)
	}
	r.Files = []string{self}
	r.addLLVM(request.LLVM)

	toolkit, err := cuda.Find(request.CUDAPath)
	if err != nil && request.CUDAPath != "" {
		return nil, err
	}
	r.addTrail(cuda.FindTrail(request.CUDAPath), toolkit != nil)
	if toolkit != nil {
		r.addToolkit(ctx, toolkit)
	}
	if request.Native {
		r.addGPUs(toolkit)
	}

	// These reach the compiler of the wrappers.
	flags := []string{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}
	r.Variables = append(r.Variables, flags...)
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q %q %q %q", r.Versions, r.GPUs, os.Getenv(flags[0]), os.Getenv(flags[1]))
	for i, file := range r.Files {
		if r.Files[i], err = filepath.Abs(file); err != nil {
			return nil, err
		}
		// A folder's date changes with things that are no tools.
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			_, _ = fmt.Fprintln(sum, cache.Identity(file))
		}
	}
	r.Identity = fmt.Sprintf("%x", sum.Sum(nil))
	return r, ctx.Err()
}

// addLLVM adds each LLVM that a link may take. One that is named, or is rustc's own, ends the search.
func (r *Report) addLLVM(search llvm.Search) {
	r.Variables = append(r.Variables, "PTXLINK_LLVM")
	if named := cmp.Or(search.Override, os.Getenv("PTXLINK_LLVM")); named != "" {
		r.Files = append(r.Files, named)
	}
	for in := range search.All() {
		if in.Library != "" {
			r.Files = append(r.Files, in.Library)
		}
		if in.HasTools() {
			r.Files = append(r.Files, in.Tool("opt"), in.Tool("llc"))
		}
		if in.Source == "the calling rustc" {
			return
		}
	}
}

func (r *Report) addTrail(trail cuda.Trail, found bool) {
	r.Variables = append(r.Variables, trail.Variables...)
	if found {
		r.Files = append(r.Files, trail.Found)
	}
	for _, root := range trail.Passed {
		if _, err := os.Stat(root); err == nil {
			root = filepath.Join(root, "bin", "ptxas")
		}
		if path, err := filepath.Abs(root); err == nil {
			r.Absent = append(r.Absent, path)
		}
	}
	for _, name := range []string{"CUDA_HOME", "CUDA_PATH"} {
		if root := os.Getenv(name); root != "" && !found {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s is %s, which holds no CUDA toolkit", name, root))
		}
	}
}

func (r *Report) addToolkit(ctx context.Context, toolkit *cuda.Toolkit) {
	r.Fatbin = true
	for _, name := range []string{"ptxas", "fatbinary", "nvlink", "nvcc"} {
		path, err := toolkit.Tool(name)
		if err == nil {
			r.addProgram(ctx, path)
			continue
		}
		r.Absent = append(r.Absent, filepath.Join(toolkit.Root, "bin", name))
		if r.Fatbin && (name == "ptxas" || name == "fatbinary") {
			r.Fatbin, r.Warnings = false, append(r.Warnings, err.Error())
		}
	}
	add := func(path string, err error) {
		if err == nil { // a link that needs the part says that it is missing
			r.Files = append(r.Files, path)
		}
	}
	add(toolkit.Libdevice())
	add(toolkit.Library("libcudadevrt.a"))
	add(toolkit.Header("cooperative_groups.h"))
}

func (r *Report) addGPUs(toolkit *cuda.Toolkit) {
	devices, err := driver.Devices()
	if errors.Is(err, driver.ErrNotInstalled) {
		return
	}
	r.Variables = append(r.Variables, "CUDA_VISIBLE_DEVICES")
	if err != nil {
		r.Warnings = append(r.Warnings, "cannot list this machine's GPUs: "+err.Error())
	}
	for _, device := range devices {
		arch, err := target.ParseArch(device.Arch())
		if err == nil && toolkit != nil {
			err = toolkit.CheckArch(arch)
		}
		if err != nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("there is no machine code for this machine's %s: %s", device.Name, diag.As(err).Message))
		} else {
			r.GPUs = append(r.GPUs, device.Arch())
		}
	}
	slices.Sort(r.GPUs)
	r.GPUs = slices.Compact(r.GPUs)
}
