package llvm

import "golang.org/x/sys/unix"

// widenPipe lets a module go through in one write, so that neither side waits for the other to be scheduled.
func widenPipe(fd uintptr) {
	_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) // the usual size works too
}
