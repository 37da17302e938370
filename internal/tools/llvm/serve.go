//go:build linux || darwin

package llvm

import (
	"bufio"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ptxlink/ptxlink/internal/tools/child"
)

const canLoadLibraries = true

// Becoming the worker in init is what lets any program that imports the link
// package be its own worker, with no help from its main.
func init() {
	if child.IsWorker() {
		serve()
		syscall.Exit(0)
	}
}

// serve runs jobs until the parent closes the pipe or dies.
func serve() {
	// Keep LLVM's own standard output away from the replies.
	out, err := syscall.Dup(1)
	if err != nil || unix.Dup2(2, 1) != nil {
		return
	}
	s := &server{replies: bufio.NewWriter(os.NewFile(uintptr(out), "replies")), jobs: make(chan message)}
	requests := bufio.NewReader(os.Stdin)
	first, err := readMessage(requests)
	if err != nil {
		return
	}
	growHeap() // init has this goroutine on the first thread, which it keeps
	start, settings := time.Now(), strings.Split(string(first.fields[0]), "\x00")
	s.api, s.loadErr = load(settings[0], settings[2:])
	s.loading = Step{Name: stepLoad, Start: start, End: time.Now()}
	// A call of LLVM holds on to one of Go's processors, and the reader would wait milliseconds for Go to take it back.
	threads, _ := strconv.Atoi(settings[1])
	runtime.GOMAXPROCS(threads + 2)
	if first, err = readMessage(requests); err == nil {
		go s.shareOut(requests, threads-1)
		s.work(first)
	}
}

// shareOut gives each request to a thread, and may start so many more of them.
func (s *server) shareOut(requests *bufio.Reader, threads int) {
	for {
		request, err := readMessage(requests)
		if err != nil {
			syscall.Exit(0)
		}
		select {
		case s.jobs <- request:
		default:
			if threads--; threads >= 0 {
				go s.startThread(request)
			} else {
				go func() { s.jobs <- request }()
			}
		}
	}
}

// startThread keeps to one thread, since malloc has a heap for each, and a job is quickest in memory that the last has freed.
func (s *server) startThread(first message) {
	runtime.LockOSThread()
	growHeap()
	s.work(first)
}

func (s *server) work(request message) {
	for ; ; request = <-s.jobs {
		s.answer(request)
	}
}

type server struct {
	api     *api
	loadErr error
	loading Step
	jobs    chan message

	mu      sync.Mutex
	replies *bufio.Writer
}

func (s *server) answer(request message) {
	if s.loadErr != nil {
		s.reply(request.id, [][]byte{[]byte(replyUnloadable), []byte(s.loadErr.Error())})
		return
	}
	const outgrowsHeap = 200 << 10 // bytes of bitcode, which LLVM may need a hundred times over
	if request.size() > outgrowsHeap {
		padHeaps()
	}
	run := s.api.newRun(decodeJob(request.fields))
	defer run.dispose()
	if request.id == 0 {
		run.result.Steps = append(run.result.Steps, s.loading)
	}
	if err := run.run(); err != nil {
		s.reply(request.id, [][]byte{[]byte(replyRefused), []byte(err.Error())})
		return
	}
	s.reply(request.id, run.result.encode())
}

func (s *server) reply(id uint64, fields [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// These fail only if the parent has gone, which ends serve.
	_, _ = os.Stderr.Write([]byte{endOfJob})
	_ = message{id, fields}.write(s.replies)
}
