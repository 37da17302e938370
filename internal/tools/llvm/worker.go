package llvm

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/tools/child"
)

// A worker is the parent's end of a process that has libLLVM loaded.
type worker struct {
	library  string
	startErr error
	stderr   errorStream
	exited   chan struct{} // closed once all the worker's output has been read
	fate     string        // how it ended, once exited is closed

	pipe     io.Closer // the worker exits when this closes, as it does if the parent dies
	sending  sync.Mutex
	requests *bufio.Writer

	mu      sync.Mutex
	waiting []chan message // by job number
}

// startWorker sends the first message, which holds the library's path, how many jobs may run at once, and then LLVM's options.
func startWorker(library string, threads int, options []string) *worker {
	w := &worker{library: library, exited: make(chan struct{})}
	w.stderr.jobs = make(chan struct{}, 1024)
	process, err := child.Start()
	if w.startErr = err; err != nil {
		return w
	}
	w.pipe, w.requests = process.Stdin, bufio.NewWriter(process.Stdin)
	settings := strings.Join(append([]string{library, strconv.Itoa(threads)}, options...), "\x00")
	_ = message{fields: [][]byte{[]byte(settings)}}.write(w.requests) // it fails only if the worker has exited
	var reading sync.WaitGroup
	reading.Go(func() { w.dispatch(bufio.NewReader(process.Stdout)) })
	go func() {
		_, _ = io.Copy(&w.stderr, bufio.NewReader(process.Stderr)) // it ends when the worker does
		reading.Wait()
		w.fate = process.Wait()
		close(w.exited)
	}()
	return w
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
		if w.stderr.String() == "" {
			return nil, &Failure{Message: "LLVM stopped without a word (" + w.fate + ")"}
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
	if w.startErr == nil {
		_ = w.pipe.Close() // it may be closed already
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
