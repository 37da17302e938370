package driver

import (
	"runtime"
	"unsafe"
)

// A Context owns memory and modules on one device. Any goroutine may use it.
// Once a kernel has trapped or hung, every later call in the process fails.
type Context struct {
	Device Device
	handle uintptr
}

// Open creates a context on d.
func (d Device) Open() (*Context, error) {
	c := &Context{Device: d}
	if err := call("cuCtxCreate_v2", uintptr(unsafe.Pointer(&c.handle)), 0, uintptr(d.handle)); err != nil {
		return nil, err
	}
	return c, nil
}

// Close frees the context and all that it owns. It waits for running kernels.
func (c *Context) Close() error { return call("cuCtxDestroy_v2", c.handle) }

// call runs a driver function in c. The driver keeps the current context for
// each thread, and goroutines move between threads.
//
//go:uintptrescapes
func (c *Context) call(name string, args ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := call("cuCtxSetCurrent", c.handle); err != nil {
		return err
	}
	return call(name, args...)
}

// limitStack is a CUlimit.
const limitStack = 0

// SetStackSize sets each thread's stack, for kernels whose need the driver
// cannot work out: those with recursion or indirect calls.
func (c *Context) SetStackSize(bytes int) error {
	return c.call("cuCtxSetLimit", limitStack, uintptr(bytes))
}

// A Buffer is device memory.
type Buffer struct {
	Addr uint64 // what a kernel takes as a pointer
	Size int    // in bytes

	ctx *Context
}

// Alloc returns size bytes of zeroed device memory.
func (c *Context) Alloc(size int) (*Buffer, error) {
	b := &Buffer{Size: size, ctx: c}
	if err := c.call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&b.Addr)), uintptr(size)); err != nil {
		return nil, err
	}
	return b, b.Zero()
}

// Zero clears b.
func (b *Buffer) Zero() error {
	return b.ctx.call("cuMemsetD8_v2", uintptr(b.Addr), 0, uintptr(b.Size))
}

// Free releases memory that came from Alloc or Upload.
func (b *Buffer) Free() error { return b.ctx.call("cuMemFree_v2", uintptr(b.Addr)) }

// Number is a type that has the same layout on the host and the device.
type Number interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

// Upload copies values, of which there must be some, to new device memory.
func Upload[T Number](c *Context, values []T) (*Buffer, error) {
	b, err := c.Alloc(len(values) * int(unsafe.Sizeof(T(0))))
	if err != nil {
		return nil, err
	}
	return b, Write(b, values)
}

// Write copies values to the start of b, as far as they fit.
func Write[T Number](b *Buffer, values []T) error {
	size := min(b.Size, len(values)*int(unsafe.Sizeof(T(0))))
	return b.ctx.call("cuMemcpyHtoD_v2", uintptr(b.Addr), uintptr(unsafe.Pointer(unsafe.SliceData(values))), uintptr(size))
}

// Download copies b to the host.
func Download[T Number](b *Buffer) ([]T, error) {
	width := int(unsafe.Sizeof(T(0)))
	values := make([]T, b.Size/width)
	err := b.ctx.call("cuMemcpyDtoH_v2", uintptr(unsafe.Pointer(unsafe.SliceData(values))), uintptr(b.Addr), uintptr(len(values)*width))
	return values, err
}
