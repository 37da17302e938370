package cache

import (
	"io/fs"
	"syscall"
)

// changeTime is one that no package manager can set, as they do the time of modification.
func changeTime(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ctim.Nano()
	}
	return 0
}
