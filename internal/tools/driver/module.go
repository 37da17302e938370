package driver

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// A Module is GPU code that the driver has loaded.
type Module struct {
	Log string // what the driver's compiler said

	ctx    *Context
	handle uintptr
}

// CUjit_option values.
const (
	jitInfoLog      = 3
	jitInfoLogSize  = 4
	jitErrorLog     = 5
	jitErrorLogSize = 6
)

// Load loads PTX, a cubin or a fatbin. Its error holds the compiler's log.
func (c *Context) Load(image []byte) (*Module, error) {
	const logSize = 16 << 10
	image = append(slices.Clip(image), 0) // PTX is a C string
	info, failure := make([]byte, logSize), make([]byte, logSize)
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(&info[0])
	pins.Pin(&failure[0])

	options := []int32{jitInfoLog, jitInfoLogSize, jitErrorLog, jitErrorLogSize}
	values := []uintptr{uintptr(unsafe.Pointer(&info[0])), logSize, uintptr(unsafe.Pointer(&failure[0])), logSize}
	m := &Module{ctx: c}
	err := c.call("cuModuleLoadDataEx", uintptr(unsafe.Pointer(&m.handle)), uintptr(unsafe.Pointer(&image[0])),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options[0])), uintptr(unsafe.Pointer(&values[0])))
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, strings.TrimSpace(beforeNUL(failure)))
	}
	m.Log = beforeNUL(info)
	return m, nil
}

// Unload frees the module's code and variables.
func (m *Module) Unload() error { return m.ctx.call("cuModuleUnload", m.handle) }

// Global returns the memory of one of the module's variables.
func (m *Module) Global(name string) (*Buffer, error) {
	b, cname := &Buffer{ctx: m.ctx}, []byte(name+"\x00")
	err := m.ctx.call("cuModuleGetGlobal_v2", uintptr(unsafe.Pointer(&b.Addr)), uintptr(unsafe.Pointer(&b.Size)),
		m.handle, uintptr(unsafe.Pointer(&cname[0])))
	if err != nil {
		return nil, fmt.Errorf("variable %s: %w", name, err)
	}
	return b, nil
}

// A Kernel is an entry point of a module.
type Kernel struct {
	Name string

	ctx    *Context
	handle uintptr
}

// Kernel looks up an entry point.
func (m *Module) Kernel(name string) (*Kernel, error) {
	k, cname := &Kernel{Name: name, ctx: m.ctx}, []byte(name+"\x00")
	err := m.ctx.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&k.handle)), m.handle, uintptr(unsafe.Pointer(&cname[0])))
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", name, err)
	}
	return k, nil
}

// Registers returns how many registers each thread of k uses.
func (k *Kernel) Registers() (int, error) {
	const attributeRegisters = 4
	var n int32
	err := k.ctx.call("cuFuncGetAttribute", uintptr(unsafe.Pointer(&n)), attributeRegisters, k.handle)
	return int(n), err
}
