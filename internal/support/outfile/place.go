package outfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Place is where a path leads, whether or not a file is there yet.
type Place struct {
	path string      // with no link as its last element, unless that is a descriptor's
	info fs.FileInfo // nil if nothing is there
	// open is set for a name such as /dev/stdout, which stands for a file that
	// a process has open. If that is this process, fd is the descriptor, else -1.
	open bool
	fd   int
}

// maxLinks is Linux's limit on a chain of symbolic links.
const maxLinks = 40

// Locate follows path to its end.
func Locate(path string) Place {
	p := Place{path: path, fd: -1}
	p.info, _ = os.Stat(path)
	for range maxLinks {
		dir, name := filepath.Split(p.path)
		if fd, err := strconv.Atoi(name); err == nil {
			if open, own := listsDescriptors(dir); open {
				if p.open = true; own {
					p.fd = fd
				}
				break
			}
		}
		target, err := os.Readlink(p.path)
		if err != nil {
			break
		}
		if p.path = target; !filepath.IsAbs(target) {
			p.path = dir + target // Join would cancel ".." against a link to a folder
		}
	}
	return p
}

var descriptorFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/proc/\d+(/task/\d+)?/fd$`) })

// listsDescriptors reports whether dir's entries are a process's descriptors,
// and whether that process is this one.
func listsDescriptors(dir string) (open, own bool) {
	dir, _ = filepath.Abs(dir)
	dir, _ = filepath.EvalSymlinks(dir)
	if dir == "/dev/fd" { // as on macOS, where it is no link
		return true, true
	}
	self, _ := filepath.EvalSymlinks("/proc/self")
	return descriptorFolder().MatchString(dir), self != "" && strings.HasPrefix(dir, self+"/")
}

// Holds reports whether writing to p would change the file that info describes.
// Pipes and devices keep nothing, so nothing is lost in them.
func (p Place) Holds(info fs.FileInfo) bool {
	return p.info != nil && p.info.Mode().IsRegular() && os.SameFile(p.info, info)
}

// Overlaps reports whether writing to one place would undo a write to the other.
func (p Place) Overlaps(q Place) bool {
	if p.info != nil || q.info != nil {
		// Writes to open files follow each other.
		return p.Holds(q.info) && (!p.open || !q.open)
	}
	pDir, pName := filepath.Split(p.path)
	qDir, qName := filepath.Split(q.path)
	if pName != qName {
		return false
	}
	pInfo, pErr := os.Stat(pDir + ".")
	qInfo, qErr := os.Stat(qDir + ".")
	if pErr != nil || qErr != nil { // the folder may be made later
		pDir, _ = filepath.Abs(pDir)
		qDir, _ = filepath.Abs(qDir)
		return pDir == qDir
	}
	return os.SameFile(pInfo, qInfo)
}

// Check returns an error if p names a descriptor that cannot have been meant.
// A number that is free now may soon be that of a pipe of our own.
func (p Place) Check() error {
	if p.fd < 0 {
		return nil
	}
	f, err := duplicate(p.fd)
	if err != nil {
		return err
	}
	return f.Close()
}
