//go:build linux || darwin

package llvm

import (
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const canLoadLibraries = true

// Becoming the worker in init is what lets any program that imports the link
// package be its own worker, with no help from its main.
func init() {
	if os.Getenv(workerVariable) != "" && len(os.Args) > 0 && os.Args[0] == workerName {
		serve()
		syscall.Exit(0)
	}
}

// A server is the worker's own end of a worker.
type server struct {
	api     *api
	loadErr error
	loading Step
	jobs    chan message[request]
	replies *sender
}

// serve runs jobs until the parent closes the pipe or dies.
func serve() {
	// Keep LLVM's own standard output away from the replies.
	out, err := syscall.Dup(1)
	if err != nil || unix.Dup2(2, 1) != nil {
		return
	}
	s := &server{replies: newSender(os.NewFile(uintptr(out), "replies")), jobs: make(chan message[request])}
	requests := newReceiver(os.Stdin)
	m, err := receive[setup](requests)
	if err != nil {
		return
	}
	start, settings := time.Now(), m.Header
	s.api, s.loadErr = load(settings.Library, settings.Options)
	s.loading = Step{Name: stepLoad, Start: start, End: time.Now()}
	// A call of LLVM holds on to one of Go's processors, and the reader would wait milliseconds for Go to take it back.
	runtime.GOMAXPROCS(settings.Threads + 2)
	if first, err := receive[request](requests); err == nil {
		go s.shareOut(requests, settings.Threads-1)
		s.work(first)
	}
}

// shareOut gives each request to a thread, and may start so many more of them.
func (s *server) shareOut(requests *receiver, threads int) {
	for {
		m, err := receive[request](requests)
		if err != nil {
			syscall.Exit(0)
		}
		select {
		case s.jobs <- m:
		default:
			if threads--; threads >= 0 {
				go s.work(m)
			} else {
				go func() { s.jobs <- m }()
			}
		}
	}
}

// work keeps to one thread, since malloc has a heap for each, and a job is quickest in memory that the last has freed.
func (s *server) work(m message[request]) {
	runtime.LockOSThread()
	for ; ; m = <-s.jobs {
		m.Header.Job.Modules = m.payloads
		s.answer(m.Header.ID, &m.Header.Job)
	}
}

func (s *server) answer(id int, job *Job) {
	if s.loadErr != nil {
		s.reply(reply{ID: id, Outcome: unloadable}, []byte(s.loadErr.Error()))
		return
	}
	run := s.api.newRun(job)
	defer run.dispose()
	if id == 0 {
		run.result.Steps = append(run.result.Steps, s.loading)
	}
	if err := run.run(); err != nil {
		s.reply(reply{ID: id, Outcome: refused}, []byte(err.Error()))
		return
	}
	s.reply(reply{ID: id, Outcome: done, Steps: run.result.Steps}, run.result.Data)
}

func (s *server) reply(header reply, data []byte) {
	// These fail only if the parent has gone, which ends serve.
	_, _ = os.Stderr.Write([]byte{endOfJob})
	_ = send(s.replies, header, data)
}
