package link

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/ptxlink/ptxlink/internal/support/mapfile"
)

// An inputFile is a file that the link reads, once, however often it is named.
type inputFile struct {
	path    string
	aliases []string // its other spellings
	info    fs.FileInfo
	data    []byte
	err     error // why it cannot be read

	// What all its mentions ask for together.
	mentioned bool
	named     bool // it is an input itself, and not only a thin archive's member
	whole     bool
	explicit  bool // some mention is not through -l

	opened  bool // its code is among the modules
	entered bool // it is being opened, so meeting it again is a cycle
}

// inputFiles are the files that a link has read.
type inputFiles struct {
	mapped mapfile.Set

	mu     sync.Mutex
	all    []*inputFile
	byPath map[string]*inputFile
	alike  map[fileStamp][]*inputFile
}

// A fileStamp narrows the search for a file, since os.SameFile gives no key.
type fileStamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) fileStamp {
	if info == nil || !info.Mode().IsRegular() {
		return fileStamp{} // a pipe's changes as it is read
	}
	return fileStamp{info.Size(), info.ModTime().UnixNano()}
}

// file returns the file at path, which stays mapped for the rest of the link.
func (l *linker) file(path string) *inputFile {
	files := &l.files
	files.mu.Lock()
	defer files.mu.Unlock()
	if f := files.byPath[path]; f != nil {
		return f
	}
	if files.byPath == nil {
		files.byPath, files.alike = map[string]*inputFile{}, map[fileStamp][]*inputFile{}
	}
	info, _ := os.Stat(path) // nil is the same file as no other
	stamp := stampOf(info)
	for _, f := range files.alike[stamp] {
		if os.SameFile(f.info, info) {
			f.aliases, files.byPath[path] = append(f.aliases, path), f
			return f
		}
	}
	f := &inputFile{path: path, info: info}
	if f.data, f.err = files.mapped.Open(l.ctx, path); f.err != nil {
		f.err = cannotRead(f.err)
	}
	files.all, files.byPath[path], files.alike[stamp] = append(files.all, f), f, append(files.alike[stamp], f)
	return f
}

// read returns the contents of a file that the linker itself brings in.
func (l *linker) read(path string) ([]byte, error) {
	f := l.file(path)
	return f.data, f.err
}

// list returns the files so far, whether or not they could be read.
func (files *inputFiles) list() []*inputFile {
	files.mu.Lock()
	defer files.mu.Unlock()
	return slices.Clip(files.all)
}

func cannotRead(err error) *Error {
	e := &Error{Message: "cannot read " + err.Error()}
	switch {
	case errors.Is(err, mapfile.ErrFolder):
		e.Help = "name the files in it, or give it to -L and name a library with -l"
	case errors.Is(err, fs.ErrPermission):
		e.Help = "give this user permission to read it, and to enter its folders"
	case !errors.Is(err, mapfile.ErrEndless): // which says what to do
		e.Help = "check the path, and that the file has been built"
	}
	return e
}

// guard calls read, and turns the fault, panic or error that comes of an input
// changing under it into an error that names the input. Every goroutine that
// touches an input's bytes must do so within a guard of its own.
func (l *linker) guard(read func() error) error {
	err := l.files.mapped.Guard(read)
	if errors.Is(err, mapfile.ErrChanged) {
		return &Error{Message: err.Error(), Help: "link again when nothing is writing to it; a build must finish that file before it links"}
	}
	return err
}
