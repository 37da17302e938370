package child

import (
	"runtime"
	"syscall"
)

// widenPipe lets a module go through in one write, so that neither side waits for the other to be scheduled.
func widenPipe(fd uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, fd, syscall.F_SETPIPE_SZ, 1<<20) // the usual size works too
}

// withSlackTimers lets the timers of a new process be a millisecond late. Go's monitor
// thread would otherwise wake every 70 µs while LLVM works, which takes 1% of a link.
func withSlackTimers(start func()) {
	const nanoseconds = 1e6
	runtime.LockOSThread() // a child gets the slack of the thread that starts it
	defer runtime.UnlockOSThread()
	if usual, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_GET_TIMERSLACK, 0, 0); errno == 0 {
		_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, nanoseconds, 0)
		defer func() { _, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, usual, 0) }()
	}
	start()
}
