package llvm

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A process that is started with workerVariable set and with workerName as its
// own name is a worker, whatever program it is: see serve.go. The variable holds
// the library's path, and the arguments are LLVM's options.
const (
	workerVariable = "PTXLINK_WORKER"
	workerName     = "ptxlink-llvm"
)

// A worker is the parent's end of a process that has libLLVM loaded.
type worker struct {
	library  string
	started  chan struct{} // closed once command and requests, or startErr, are set
	startErr error
	command  *exec.Cmd
	stderr   errorStream
	exited   chan struct{} // closed once all the worker's output has been read

	sending  sync.Mutex
	requests *bufio.Writer

	mu      sync.Mutex
	waiting []chan message // by job number
}

func startWorker(library string, options []string) *worker {
	w := &worker{library: library, started: make(chan struct{}), exited: make(chan struct{})}
	w.stderr.jobs = make(chan struct{}, 1024)
	go func() {
		replies, err := w.spawn(options)
		w.startErr = err
		close(w.started)
		if err == nil {
			w.dispatch(bufio.NewReader(replies))
			_ = w.command.Wait() // the jobs that it fails say what went wrong
		}
		close(w.exited)
	}()
	// Let the goroutine start the process now, rather than once another thread has woken for it.
	runtime.Gosched()
	return w
}

func (w *worker) spawn(options []string) (io.Reader, error) {
	self := "/proc/self/exe" // still this program if its file has been replaced
	if _, err := os.Stat(self); err != nil {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	w.command = &exec.Cmd{
		Path: self, Args: append([]string{workerName}, options...), Stderr: &w.stderr,
		Env: slices.Concat(os.Environ(), quietCrashes, []string{workerVariable + "=" + w.library}),
	}
	requests, err := w.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := w.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.requests = bufio.NewWriterSize(requests, 64<<10)
	return replies, w.command.Start()
}

func (w *worker) dispatch(replies *bufio.Reader) {
	for {
		reply, err := readMessage(replies)
		if err != nil {
			return
		}
		w.mu.Lock()
		waiter := w.waiting[reply.id]
		w.mu.Unlock()
		waiter <- reply
	}
}

func (w *worker) run(ctx context.Context, job *Job) (*Result, error) {
	if <-w.started; w.startErr != nil {
		return nil, &LoadError{w.library, "cannot start a process for it: " + w.startErr.Error()}
	}
	// A job cannot be stopped, only the worker with all its jobs.
	if err := ctx.Err(); err != nil {
		w.close()
		return nil, err
	}
	defer context.AfterFunc(ctx, w.close)()
	select {
	case reply := <-w.send(job):
		select {
		case <-w.stderr.jobs:
		case <-w.exited:
		}
		switch string(reply.fields[0]) {
		case replyDone:
			return decodeResult(reply.fields), nil
		case replyUnloadable:
			return nil, &LoadError{w.library, string(reply.fields[1])}
		}
		return nil, parseFailure(string(reply.fields[1]) + "\n" + w.stderr.String())
	case <-w.exited:
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if w.stderr.String() == "" && !w.command.ProcessState.Exited() {
			return nil, &Failure{Message: fmt.Sprintf("LLVM was stopped (%v)", w.command.ProcessState)}
		}
		return nil, parseFailure(w.stderr.String())
	}
}

func (w *worker) send(job *Job) <-chan message {
	reply := make(chan message, 1)
	w.mu.Lock()
	id := len(w.waiting)
	w.waiting = append(w.waiting, reply)
	w.mu.Unlock()

	w.sending.Lock()
	defer w.sending.Unlock()
	_ = message{uint64(id), job.encode()}.write(w.requests) // it fails only if the worker has exited
	return reply
}

func (w *worker) close() {
	if <-w.started; w.startErr == nil {
		_ = w.command.Process.Kill() // it may have exited already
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
