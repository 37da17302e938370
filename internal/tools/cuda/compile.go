package cuda

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// Compile turns CUDA C++ into relocatable PTX for arch; name is the source's
// file name in messages. It uses nvcc, or else NVRTC, since nvcc needs a host
// compiler of a version that it knows. A dry run returns nil.
func (t *Toolkit) Compile(ctx context.Context, r *tool.Runner, arch target.Arch, name string, source []byte) ([]byte, error) {
	text, nvccErr := t.compileWithNvcc(ctx, r, arch, name, source)
	if nvccErr == nil || ctx.Err() != nil || r.DryRun || tool.IsMachineFault(nvccErr) {
		return text, nvccErr
	}
	text, nvrtcErr := t.compileWithNVRTC(ctx, arch, name, source)
	if nvrtcErr == nil || ctx.Err() != nil {
		return text, nvrtcErr
	}
	return nil, errors.Join(nvccErr, fmt.Errorf("NVRTC failed too: %w", nvrtcErr))
}

func (t *Toolkit) compileWithNvcc(ctx context.Context, r *tool.Runner, arch target.Arch, name string, source []byte) ([]byte, error) {
	nvcc, err := t.Tool("nvcc")
	if err != nil {
		return nil, err
	}
	input, err := r.WriteFile(name, source)
	if err != nil {
		return nil, err
	}
	output, err := r.Path(filepath.Base(input) + ".ptx")
	if err != nil {
		return nil, err
	}
	// nvcc pastes paths into shell commands, so it gets only short ones of our
	// choosing. Its own temporary files go in our folder, so that cancelling
	// leaves none.
	_, err = r.RunCommand(ctx, tool.Command{
		Path: nvcc,
		Args: []string{"-rdc=true", "-ptx", "-std=c++17", "-arch=" + arch.Compute().String(), "-o", filepath.Base(output), filepath.Base(input)},
		Dir:  filepath.Dir(input),
		Env:  []string{"TMPDIR=."},
	})
	if err != nil {
		return nil, err
	}
	return r.ReadOutput("nvcc", output, func(text []byte) error {
		if !bytes.HasSuffix(text, []byte("\n")) {
			return errors.New("it ends inside a line")
		}
		return nil
	})
}

// CompilerFiles returns what Compile's result depends on in the toolkit: the programs,
// and the libraries and headers that are installed apart from them.
func (t *Toolkit) CompilerFiles() (programs, files []string) {
	if nvcc, err := t.Tool("nvcc"); err == nil {
		programs = append(programs, nvcc)
	}
	add := func(path string, err error) {
		if err == nil {
			files = append(files, path)
		}
	}
	if libdevice, err := t.Libdevice(); err == nil {
		files = append(files, libdevice)
		add(t.part([]string{filepath.Join(libdevice, "..", "..", "bin")}, executable("cicc")))
	}
	add(t.part(t.bin, "nvcc.profile"))
	add(t.Library(fmt.Sprintf("libnvrtc.so.%d", t.Version.Major)))
	add(t.Library("libnvrtc.so"))
	// One header stands for each package of them.
	for _, name := range []string{"cooperative_groups.h", "crt/host_defines.h", "cuda/std/version"} {
		add(t.Header(name))
	}
	return programs, files
}
