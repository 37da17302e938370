package driver

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"
	"unsafe"
)

// ErrTimeout means that a kernel is still running. Only the end of the process
// stops it, and Context.Close would wait for it.
var ErrTimeout = errors.New("the kernel did not finish in time")

// Dim is the size of a grid or a block. A zero stands for one.
type Dim struct{ X, Y, Z int }

// A Launch says how to run a kernel.
type Launch struct {
	Grid, Block Dim
	SharedBytes int           // dynamic shared memory
	Cooperative bool          // for kernels that synchronise the grid
	Timeout     time.Duration // zero means ten seconds

	// ParamWords is how many arguments make up each parameter, for kernels that
	// take slices or structs by value. Nil means one each.
	ParamWords []int
}

// Run launches k and waits for it. Each argument is one parameter of up to
// eight bytes, unless l has ParamWords: a Buffer's Addr, an integer, or a float's bits.
func (k *Kernel) Run(l Launch, args ...uint64) error {
	_, err := k.Time(l, 1, args...)
	return err
}

// Time launches k count times back to back, and returns the mean time of a
// launch by the GPU's clock.
func (k *Kernel) Time(l Launch, count int, args ...uint64) (time.Duration, error) {
	c := k.ctx
	start, err := c.recordEvent()
	if err != nil {
		return 0, err
	}
	defer c.destroyEvent(start)
	for range count {
		if err := k.enqueue(l, args); err != nil {
			return 0, fmt.Errorf("kernel %s: %w", k.Name, err)
		}
	}
	end, err := c.recordEvent()
	if err != nil {
		return 0, fmt.Errorf("kernel %s: %w", k.Name, err)
	}
	defer c.destroyEvent(end)
	if err := c.await(end, cmp.Or(l.Timeout, 10*time.Second)); err != nil {
		return 0, fmt.Errorf("kernel %s: %w", k.Name, err)
	}
	var ms float32
	err = c.call("cuEventElapsedTime", uintptr(unsafe.Pointer(&ms)), start, end)
	return time.Duration(float64(ms) * float64(time.Millisecond) / float64(count)), err
}

func (k *Kernel) enqueue(l Launch, args []uint64) error {
	// The driver reads each parameter's own width from its address, which on a
	// little-endian host gives the low bytes.
	var pins runtime.Pinner
	defer pins.Unpin()
	var params []*uint64
	for i := 0; i < len(args); {
		pins.Pin(&args[i])
		params = append(params, &args[i])
		if l.ParamWords == nil {
			i++
		} else {
			i += l.ParamWords[len(params)-1]
		}
	}
	params = append(params, nil) // so that there is a first
	name := "cuLaunchKernel"
	if l.Cooperative {
		name = "cuLaunchCooperativeKernel" // the same parameters, less the last
	}
	size := func(n int) uintptr { return uintptr(max(n, 1)) }
	return k.ctx.call(name, k.handle,
		size(l.Grid.X), size(l.Grid.Y), size(l.Grid.Z), size(l.Block.X), size(l.Block.Y), size(l.Block.Z),
		uintptr(l.SharedBytes), 0, uintptr(unsafe.Pointer(&params[0])), 0)
}

func (c *Context) recordEvent() (uintptr, error) {
	var event uintptr
	if err := c.call("cuEventCreate", uintptr(unsafe.Pointer(&event)), 0); err != nil {
		return 0, err
	}
	return event, c.call("cuEventRecord", event, 0)
}

func (c *Context) destroyEvent(event uintptr) { _ = c.call("cuEventDestroy_v2", event) }

// await polls, because the driver's own waits have no time limit.
func (c *Context) await(event uintptr, timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	for {
		if err := c.call("cuEventQuery", event); !hasCode(err, resultNotReady) {
			return err
		}
		if time.Now().After(deadline) {
			return ErrTimeout
		}
		time.Sleep(100 * time.Microsecond)
	}
}
