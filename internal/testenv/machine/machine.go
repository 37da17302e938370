// Package machine lets one test run its kernels on either a GPU or the simulator.
package machine

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxsim"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A Module is code that has been loaded, with the memory that it can reach.
type Module interface {
	// Alloc returns zeroed memory.
	Alloc(size int) (*Buffer, error)
	Global(name string) (*Buffer, error)
	Run(kernel string, l driver.Launch, args ...uint64) error
	// Free releases all that Alloc has returned.
	Free() error
}

// A Buffer is a module's memory.
type Buffer struct {
	Addr uint64
	Size int

	read  func() ([]byte, error)
	write func([]byte) error
}

// Simulate loads PTX on the simulator.
func Simulate(tb testing.TB, ptx []byte) Module {
	tb.Helper()
	m, err := Simulated(ptx)
	testenv.Check(tb, err)
	return m
}

// Load loads PTX, a cubin or a fatbin on a GPU, until the test ends.
func Load(tb testing.TB, gpu *driver.Context, image []byte) Module {
	tb.Helper()
	loaded, err := gpu.Load(image)
	testenv.Check(tb, err)
	m := OnGPU(gpu, loaded)
	tb.Cleanup(func() { testenv.Check(tb, errors.Join(m.Free(), loaded.Unload())) })
	return m
}

// Put is Upload for a test.
func Put[T driver.Number](tb testing.TB, m Module, values []T) *Buffer {
	tb.Helper()
	b, err := Upload(m, values)
	testenv.Check(tb, err)
	return b
}

// Get is Download for a test.
func Get[T driver.Number](tb testing.TB, b *Buffer) []T {
	tb.Helper()
	values, err := Download[T](b)
	testenv.Check(tb, err)
	return values
}

// Upload copies values, of which there must be some, to new memory.
func Upload[T driver.Number](m Module, values []T) (*Buffer, error) {
	data, err := binary.Append(nil, binary.LittleEndian, values)
	if err != nil {
		return nil, err
	}
	b, err := m.Alloc(len(data))
	if err != nil {
		return nil, err
	}
	return b, b.write(data)
}

// Download copies b to the host.
func Download[T driver.Number](b *Buffer) ([]T, error) {
	data, err := b.read()
	if err != nil {
		return nil, err
	}
	values := make([]T, len(data)/binary.Size(T(0)))
	_, err = binary.Decode(data, binary.LittleEndian, values)
	return values, err
}

// Zero clears b.
func (b *Buffer) Zero() error { return b.write(make([]byte, b.Size)) }

type simulated struct{ *ptxsim.Module }

// Simulated is Simulate for code that has no test at hand.
func Simulated(ptx []byte) (Module, error) {
	m, err := ptxsim.Load(ptx)
	if err != nil {
		return nil, err
	}
	return simulated{m}, nil
}

func simulatedBuffer(b *ptxsim.Buffer) *Buffer {
	return &Buffer{b.Addr, b.Size, b.Bytes, func(data []byte) error {
		b.Write(data)
		return nil
	}}
}

func (m simulated) Alloc(size int) (*Buffer, error) {
	return simulatedBuffer(m.Module.Alloc(size)), nil
}

func (m simulated) Global(name string) (*Buffer, error) {
	b, err := m.Module.Global(name)
	if err != nil {
		return nil, err
	}
	return simulatedBuffer(b), nil
}

func (simulated) Free() error { return nil }

type onGPU struct {
	gpu     *driver.Context
	module  *driver.Module
	buffers []*driver.Buffer
}

// OnGPU adapts a module that a GPU has loaded.
func OnGPU(gpu *driver.Context, m *driver.Module) Module { return &onGPU{gpu: gpu, module: m} }

func gpuBuffer(b *driver.Buffer, err error) (*Buffer, error) {
	if err != nil {
		return nil, err
	}
	read := func() ([]byte, error) { return driver.Download[byte](b) }
	return &Buffer{b.Addr, b.Size, read, func(data []byte) error { return driver.Write(b, data) }}, nil
}

func (m *onGPU) Alloc(size int) (*Buffer, error) {
	b, err := m.gpu.Alloc(size)
	if err == nil {
		m.buffers = append(m.buffers, b)
	}
	return gpuBuffer(b, err)
}

func (m *onGPU) Global(name string) (*Buffer, error) { return gpuBuffer(m.module.Global(name)) }

func (m *onGPU) Run(kernel string, l driver.Launch, args ...uint64) error {
	k, err := m.module.Kernel(kernel)
	if err != nil {
		return err
	}
	return k.Run(l, args...)
}

func (m *onGPU) Free() (err error) {
	for _, b := range m.buffers {
		err = errors.Join(err, b.Free())
	}
	m.buffers = nil
	return err
}
