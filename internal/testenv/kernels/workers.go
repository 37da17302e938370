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
type comparison struct{ Program, Image string }

// serve answers each comparison with what went wrong, or "".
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
		if err := c.run(gpu, turn); err != nil {
			return replies.Encode(err.Error())
		}
		if err := replies.Encode(""); err != nil {
			return err
		}
	}
	return nil
}

// The driver reserves a stack for every thread that the GPU could hold, which at
// this size is gigabytes. So workers take turns to have it.
const bigStack, smallStack = 32 << 10, 1 << 10

func (c comparison) run(gpu *driver.Context, turn *flock.Flock) error {
	want, err := RunOnCPU(context.Background(), c.Program)
	if err != nil {
		return err
	}
	image, err := os.ReadFile(c.Image)
	if err != nil {
		return err
	}
	module, err := gpu.Load(image)
	if err != nil {
		return err
	}
	// After an error the worker exits, which frees the lock and all else.
	if err := errors.Join(turn.Lock(), gpu.SetStackSize(bigStack)); err != nil {
		return err
	}
	if err := want.checkOnGPU(gpu, module); err != nil {
		return err
	}
	return errors.Join(module.Unload(), gpu.SetStackSize(smallStack), turn.Unlock())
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
	w, err := p.take()
	if err != nil {
		return err
	}
	var problem string
	err = errors.Join(json.NewEncoder(w.requests).Encode(comparison{program, image}), w.replies.Decode(&problem))
	if err != nil || problem != "" {
		w.stop()
		return errors.Join(errors.New(problem), err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	return nil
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
