package cuda

import (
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
	if nvccErr == nil || ctx.Err() != nil || r.DryRun {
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
	return r.ReadFile(output)
}
