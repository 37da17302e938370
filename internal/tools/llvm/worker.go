package llvm

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A process that is started with workerVariable set and with workerName as its own name is a worker, whatever program it is.
const (
	workerVariable = "PTXLINK_WORKER"
	workerName     = "ptxlink-llvm"
)

// A worker is the parent's end of a process that has libLLVM loaded.
type worker struct {
	library  string
	startErr error
	stderr   errorStream
	exited   chan struct{} // closed once all the worker's output has been read
	fate     string        // how it ended, once exited is closed

	stdin    io.Closer // the worker exits when this closes, as it does if the parent dies
	requests *sender

	mu      sync.Mutex
	waiting []chan message[reply] // by the request's ID
}

// spare holds a worker that no engine has taken yet.
var spare atomic.Pointer[worker]

// Prestart starts the process that the next Start will load a library into. A program calls it
// as soon as it expects to need LLVM, so that the process starts while the inputs are opened
// to find which LLVM that is. If nothing takes the process, it ends with this one.
func Prestart() {
	if canLoadLibraries {
		spare.Store(newWorker())
	}
}

func startWorker(s setup) *worker {
	w := spare.Swap(nil)
	if w == nil {
		w = newWorker()
	}
	if w.library = s.Library; w.startErr == nil {
		_ = send(w.requests, s) // it fails only if the worker has exited
	}
	return w
}

func newWorker() *worker {
	w := &worker{exited: make(chan struct{}), stderr: errorStream{jobs: make(chan struct{}, 1024)}}
	w.startErr = w.start()
	return w
}

// start runs this program again, as a worker that waits for its setup.
func (w *worker) start() error {
	self, err := executable()
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{Path: self, Args: []string{workerName}, Stderr: &w.stderr}
	// With one processor Go starts fewer threads. The worker raises the number once LLVM has loaded.
	cmd.Env = slices.Concat(tool.CompilerEnviron(), quietCrashes, []string{workerVariable + "=1", "GOMAXPROCS=1"})
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	w.stdin, w.requests = stdin, newSender(stdin)
	go func() {
		w.dispatch(newReceiver(stdout))
		_ = cmd.Wait() // its error is the state
		w.fate = cmd.ProcessState.String()
		close(w.exited)
	}()
	return nil
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // still this program if its file has been replaced
	}
	return os.Executable()
}

// dispatch hands each reply to the job that waits for it, until the worker exits.
func (w *worker) dispatch(replies *receiver) {
	for {
		m, err := receive[reply](replies)
		if err != nil {
			return
		}
		w.mu.Lock()
		waiter := w.waiting[m.Header.ID]
		w.mu.Unlock()
		waiter <- m
	}
}

func (w *worker) run(ctx context.Context, job *Job) (*Result, error) {
	if w.startErr != nil {
		return nil, &LoadError{w.library, "cannot start a process for it: " + w.startErr.Error()}
	}
	// A job cannot be stopped, only the worker with all its jobs.
	if err := ctx.Err(); err != nil {
		w.close()
		return nil, err
	}
	defer context.AfterFunc(ctx, w.close)()
	select {
	case m := <-w.submit(*job):
		select {
		case <-w.stderr.jobs:
		case <-w.exited:
		}
		switch data := m.payloads[0]; m.Header.Outcome {
		case done:
			return &Result{Data: data, Steps: m.Header.Steps}, nil
		case unloadable:
			return nil, &LoadError{w.library, string(data)}
		default:
			return nil, parseFailure(string(data) + "\n" + w.stderr.String())
		}
	case <-w.exited:
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if killed := w.fate == "signal: killed"; killed || w.stderr.String() == "" {
			return nil, &Failure{Message: "LLVM stopped without a word (" + w.fate + ")", MachineFault: killed}
		}
		return nil, parseFailure(w.stderr.String())
	}
}

func (w *worker) submit(job Job) <-chan message[reply] {
	answer := make(chan message[reply], 1)
	w.mu.Lock()
	id := len(w.waiting)
	w.waiting = append(w.waiting, answer)
	w.mu.Unlock()

	modules := job.Modules
	job.Modules = nil
	_ = send(w.requests, request{ID: id, Job: job}, modules...) // it fails only if the worker has exited
	return answer
}

func (w *worker) close() {
	if w.startErr == nil {
		_ = w.stdin.Close() // it may be closed already
	}
}

// An errorStream keeps the start of what a worker prints, and counts its endOfJob marks.
type errorStream struct {
	mu   sync.Mutex
	text strings.Builder
	jobs chan struct{}
}

func (s *errorStream) Write(p []byte) (int, error) {
	const limit = 1 << 20
	mark := []byte{endOfJob}
	s.mu.Lock()
	if s.text.Len() < limit {
		s.text.Write(bytes.ReplaceAll(p, mark, nil))
	}
	s.mu.Unlock()
	for range bytes.Count(p, mark) {
		select {
		case s.jobs <- struct{}{}:
		default: // LLVM printed NULs of its own
		}
	}
	return len(p), nil
}

func (s *errorStream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
