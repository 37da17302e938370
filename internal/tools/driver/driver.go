// Package driver calls NVIDIA's CUDA driver, which it loads at run time, so
// that the program also starts on machines that have none.
package driver

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/ptxlink/ptxlink/internal/target"
)

// ErrNotInstalled means that the driver's library could not be loaded.
var ErrNotInstalled = errors.New("no NVIDIA driver is installed")

// An Error is a driver call that failed.
type Error struct {
	Call string // such as "cuModuleLoadDataEx"
	Code int    // the CUresult
	Name string // such as "CUDA_ERROR_INVALID_PTX"
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s (%d)", e.Call, e.Name, e.Code) }

// CUresult values that are answers and not failures.
const (
	resultNoDevice = 100
	resultNotReady = 600
)

func hasCode(err error, code int) bool {
	var e *Error
	return errors.As(err, &e) && e.Code == code
}

var (
	loadOnce sync.Once
	library  uintptr
	errLoad  error
	symbols  sync.Map // function name to address
)

func lookup(name string) (uintptr, error) {
	loadOnce.Do(func() { library, errLoad = openLibrary() })
	if errLoad != nil {
		return 0, errLoad
	}
	if cached, ok := symbols.Load(name); ok {
		addr, _ := cached.(uintptr)
		return addr, nil
	}
	addr, err := findSymbol(library, name)
	if err != nil {
		return 0, fmt.Errorf("the NVIDIA driver is too old to have %s: %w", name, err)
	}
	symbols.Store(name, addr)
	return addr, nil
}

// call runs one driver function. The directive keeps what args point to alive
// and in place, provided that each conversion to uintptr is written in the call.
//
//go:uintptrescapes
func call(name string, args ...uintptr) error {
	fn, err := lookup(name)
	if err != nil {
		return err
	}
	result, _, _ := purego.SyscallN(fn, args...)
	if code := int(int32(result)); code != 0 {
		return &Error{Call: name, Code: code, Name: errorName(code)}
	}
	return nil
}

func errorName(code int) string {
	var name *byte
	if fn, err := lookup("cuGetErrorName"); err == nil {
		_, _, _ = purego.SyscallN(fn, uintptr(code), uintptr(unsafe.Pointer(&name)))
	}
	if name == nil {
		return "unknown error"
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(name), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(name, n))
}

// CUDAVersion returns the newest CUDA release that the driver supports.
// It needs no device.
func CUDAVersion() (target.CUDA, error) {
	var v int32
	err := call("cuDriverGetVersion", uintptr(unsafe.Pointer(&v)))
	return target.DecodeCUDA(int(v)), err
}
