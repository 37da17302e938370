package kernels

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/ptxlink/ptxlink/internal/testenv/machine"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// Kernels run in copies of the test binary, because one that traps or hangs ruins
// its process's use of the GPU, and so that the driver compiles on every core.

// workerVariable makes the binary a worker, and names the workers' lock file.
const workerVariable = "PTXLINK_TEST_GPU_WORKER"

// Main is the TestMain of a package that uses Workers.
func Main(m *testing.M) {
	if lock := os.Getenv(workerVariable); lock != "" {
		if err := serve(flock.New(lock)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// A comparison asks a worker to check PTX or a cubin against the same program on the CPU.
// If it has the image's PTX, the simulator runs that too.
type comparison struct{ Program, Image, PTX string }

// A Verdict says what went wrong in each comparison, or "".
type Verdict struct {
	GPU, Simulator string // beside the CPU
	Agreement      string // of the GPU beside the simulator
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// serve answers each comparison with a verdict.
func serve(turn *flock.Flock) error {
	devices, err := driver.Devices()
	if err != nil {
		return err
	}
	gpu, err := devices[0].Open()
	if err != nil {
		return err
	}
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for requests.More() {
		var c comparison
		if err := requests.Decode(&c); err != nil {
			return err
		}
		var v Verdict
		v.GPU = text(c.run(gpu, turn, &v))
		if err := replies.Encode(v); err != nil || v.GPU != "" {
			return err
		}
	}
	return nil
}

// The driver reserves a kernel's stack for every thread that the GPU could hold, which can
// be gigabytes, and keeps it. So workers take turns to launch, and then give it back.
const defaultStack = 1 << 10

func (c comparison) run(gpu *driver.Context, turn *flock.Flock, v *Verdict) error {
	want, err := RunOnCPU(context.Background(), c.Program)
	if err != nil {
		return err
	}
	image, err := os.ReadFile(c.Image)
	if err != nil {
		return err
	}
	var simulated [][]uint64
	if c.PTX != "" {
		ptx, err := os.ReadFile(c.PTX)
		if err != nil {
			return err
		}
		simulated, err = want.simulate(ptx)
		v.Simulator, v.Agreement = text(want.differences(simulated, err)), "not both ran to the end"
	}
	module, err := gpu.Load(image)
	if err != nil {
		return err
	}
	// After an error the worker exits, which frees the lock and all else.
	if err := turn.Lock(); err != nil {
		return err
	}
	got, err := want.run(machine.OnGPU(gpu, module))
	if err == nil && len(simulated) == len(got) {
		v.Agreement = text(want.with(simulated).differences(got, nil))
	}
	if err := want.differences(got, err); err != nil {
		return err
	}
	return errors.Join(module.Unload(), gpu.SetStackSize(defaultStack), turn.Unlock())
}

type worker struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

// Workers are the processes that run kernels. Any goroutine may use them.
type Workers struct {
	lock string

	mu   sync.Mutex
	idle []*worker
}

// NewWorkers returns workers that start when needed and end with the test.
func NewWorkers(t *testing.T) *Workers {
	pool := &Workers{lock: filepath.Join(t.TempDir(), "gpu.lock")}
	t.Cleanup(func() {
		for _, w := range pool.idle {
			w.stop()
		}
	})
	return pool
}

// Compare runs the PTX or cubin in the file image, and reports where its results
// differ from those of program, which was built for the CPU.
func (p *Workers) Compare(program, image string) error {
	v, err := p.CompareWithSimulator(program, image, "")
	if v.GPU != "" {
		return errors.New(v.GPU)
	}
	return err
}

// CompareWithSimulator is Compare that also has the simulator run the file ptx, which image was made from.
func (p *Workers) CompareWithSimulator(program, image, ptx string) (v Verdict, err error) {
	w, err := p.take()
	if err != nil {
		return v, err
	}
	err = errors.Join(json.NewEncoder(w.requests).Encode(comparison{program, image, ptx}), w.replies.Decode(&v))
	if err != nil || v.GPU != "" {
		w.stop()
		return v, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	return v, nil
}

func (p *Workers) take() (*worker, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) > 0 {
		w := p.idle[0]
		p.idle = p.idle[1:]
		return w, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), workerVariable+"="+p.lock), os.Stderr
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &worker{cmd, requests, json.NewDecoder(replies)}, cmd.Start()
}

func (w *worker) stop() {
	_ = w.requests.Close()
	_ = w.cmd.Wait() // it has already said what went wrong
}
