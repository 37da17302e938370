//go:build unix

package outfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// duplicate returns a file that shares fd's position, which opening its name would not.
func duplicate(fd int) (*os.File, error) {
	var stat unix.Stat_t
	// What has no type of file is the Go runtime's own, such as its poller.
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT == 0 {
		return nil, unix.EBADF
	}
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(own), "descriptor"), nil
}
