package cuda

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/ebitengine/purego"

	"github.com/ptxlink/ptxlink/internal/target"
)

// nvrtc is the C API of NVIDIA's run-time compiler. Each call returns an
// nvrtcResult, where 0 is success.
type nvrtc struct {
	create  func(program *uintptr, source, name string, headers int32, contents, names uintptr) int32
	compile func(program uintptr, count int32, options **byte) int32
	destroy func(program *uintptr) int32
	ptx     nvrtcText
	log     nvrtcText
	explain func(result int32) string
}

// An nvrtcText is the pair of calls that fetch one of a program's strings.
type nvrtcText struct {
	size func(program uintptr, size *uintptr) int32
	get  func(program uintptr, text *byte) int32
}

func (t *Toolkit) compileWithNVRTC(ctx context.Context, arch target.Arch, name string, source []byte) ([]byte, error) {
	api, err := t.loadNVRTC()
	if err != nil {
		return nil, err
	}
	options := []string{"--relocatable-device-code=true", "--std=c++17", "--gpu-architecture=" + arch.Compute().String()}
	for _, dir := range t.IncludeDirs() {
		options = append(options, "--include-path="+dir)
	}

	// NVRTC cannot be interrupted, so a cancelled compile is left to finish alone.
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = api.run(name, source, options)
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *Toolkit) loadNVRTC() (*nvrtc, error) {
	library, err := t.openNVRTC()
	if err != nil {
		return nil, err
	}
	// Every release has these symbols.
	api := new(nvrtc)
	purego.RegisterLibFunc(&api.create, library, "nvrtcCreateProgram")
	purego.RegisterLibFunc(&api.compile, library, "nvrtcCompileProgram")
	purego.RegisterLibFunc(&api.destroy, library, "nvrtcDestroyProgram")
	purego.RegisterLibFunc(&api.ptx.size, library, "nvrtcGetPTXSize")
	purego.RegisterLibFunc(&api.ptx.get, library, "nvrtcGetPTX")
	purego.RegisterLibFunc(&api.log.size, library, "nvrtcGetProgramLogSize")
	purego.RegisterLibFunc(&api.log.get, library, "nvrtcGetProgramLog")
	purego.RegisterLibFunc(&api.explain, library, "nvrtcGetErrorString")
	return api, nil
}

func (api *nvrtc) run(name string, source []byte, options []string) ([]byte, error) {
	var program uintptr
	if result := api.create(&program, string(source), name, 0, 0, 0); result != 0 {
		return nil, fmt.Errorf("nvrtcCreateProgram: %s", api.explain(result))
	}
	defer api.destroy(&program)

	var pinner runtime.Pinner
	defer pinner.Unpin()
	pointers := make([]*byte, len(options))
	for i, option := range options {
		pointers[i] = &append([]byte(option), 0)[0]
		pinner.Pin(pointers[i])
	}
	if result := api.compile(program, int32(len(pointers)), &pointers[0]); result != 0 {
		return nil, fmt.Errorf("%s\n%s", api.explain(result), bytes.TrimSpace(api.log.read(program)))
	}
	text := api.ptx.read(program)
	if len(text) == 0 {
		return nil, errors.New("nvrtcGetPTX gave nothing")
	}
	return text, nil
}

// read returns the string without its final NUL, or nil if there is none.
func (t nvrtcText) read(program uintptr) []byte {
	var size uintptr
	if t.size(program, &size) != 0 || size == 0 {
		return nil
	}
	text := make([]byte, size)
	if t.get(program, &text[0]) != 0 {
		return nil
	}
	return text[:size-1]
}
