//go:build linux || darwin

package child

import (
	"errors"
	"os"
	"strconv"
	"syscall"
)

// spawn starts this program again. It goes around os/exec, which on its first
// use starts a process of its own to try out the kernel. That takes 0.2 ms more
// on Linux, or 1% of a trivial link, before LLVM can start to load.
func spawn(args, env []string) (_ *Worker, err error) {
	self := "/proc/self/exe" // still this program if its file has been replaced
	if _, err := os.Stat(self); err != nil {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	var ours [3]*os.File
	var theirs []uintptr
	for i := 0; i < len(ours) && err == nil; i++ {
		var other *os.File
		if ours[i], other, err = os.Pipe(); i == 0 {
			ours[i], other = other, ours[i]
		}
		defer other.Close() // the child has its own by then
		theirs = append(theirs, other.Fd())
	}
	if err == nil {
		widenPipe(theirs[0])
		widenPipe(theirs[1])
	}
	w := &Worker{Stdin: ours[0], Stdout: ours[1], Stderr: ours[2]}
	if err == nil {
		withSlackTimers(func() { w.pid, err = syscall.ForkExec(self, args, &syscall.ProcAttr{Env: env, Files: theirs}) })
	}
	if err != nil {
		w.closePipes()
		return nil, err
	}
	return w, nil
}

// Wait reaps the child, and returns how it ended.
func (w *Worker) Wait() string {
	defer w.closePipes()
	var status syscall.WaitStatus
	for {
		if _, err := syscall.Wait4(w.pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	if status.Signaled() {
		return "signal: " + status.Signal().String()
	}
	return "exit status " + strconv.Itoa(status.ExitStatus())
}

func (w *Worker) closePipes() {
	for _, f := range []*os.File{w.Stdin, w.Stdout, w.Stderr} {
		_ = f.Close() // it may be nil, or closed already
	}
}
