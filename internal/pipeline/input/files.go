package input

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/support/mapfile"
)

// A File is a file that the link reads, once, however often it is named.
type File struct {
	Path    string
	Aliases []string    // its other spellings
	Info    fs.FileInfo // nil if it is in memory, or missing
	Memory  *[]byte
	Data    []byte
	Err     error // why it cannot be read

	// What all its mentions ask for together.
	mentioned bool
	named     bool // it is an input itself, and not only a thin archive's member
	whole     bool
	explicit  bool // some mention is not through -l

	opened  bool // its code is among the modules
	entered bool // it is being opened, so meeting it again is a cycle
}

// Files are the files that a link has read. The zero value is ready, and is safe for concurrent use.
type Files struct {
	mapped mapfile.Set

	mu       sync.Mutex
	all      []*File
	byPath   map[string]*File
	inMemory map[*[]byte]*File
	alike    map[fileStamp][]*File
}

// A fileStamp narrows the search for a file, since os.SameFile gives no key.
type fileStamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) fileStamp {
	if info == nil || !info.Mode().IsRegular() {
		return fileStamp{} // a pipe's changes as it is read
	}
	return fileStamp{info.Size(), info.ModTime().UnixNano()}
}

// Open returns the file at path, which stays mapped for the rest of the link.
func (files *Files) Open(ctx context.Context, path string) *File {
	files.mu.Lock()
	defer files.mu.Unlock()
	if f := files.byPath[path]; f != nil {
		return f
	}
	if files.byPath == nil {
		files.byPath, files.alike = map[string]*File{}, map[fileStamp][]*File{}
	}
	info, _ := os.Stat(path) // nil is the same file as no other
	stamp := stampOf(info)
	for _, f := range files.alike[stamp] {
		if os.SameFile(f.Info, info) {
			f.Aliases, files.byPath[path] = append(f.Aliases, path), f
			return f
		}
	}
	f := &File{Path: path, Info: info}
	if f.Data, f.Err = files.mapped.Open(ctx, path); f.Err != nil {
		f.Err = cannotRead(f.Err)
	}
	files.all, files.byPath[path], files.alike[stamp] = append(files.all, f), f, append(files.alike[stamp], f)
	return f
}

func (files *Files) fromMemory(name string, data *[]byte) *File {
	files.mu.Lock()
	defer files.mu.Unlock()
	if files.inMemory[data] == nil {
		if files.inMemory == nil {
			files.inMemory = map[*[]byte]*File{}
		}
		files.inMemory[data] = &File{Path: name, Memory: data, Data: *data}
		files.all = append(files.all, files.inMemory[data])
	}
	return files.inMemory[data]
}

// Check returns an error if a file has changed since it was opened.
func (files *Files) Check() error { return files.Guard(files.mapped.Check) }

// Close ends the life of every file's Data.
func (files *Files) Close() error { return files.mapped.Close() }

// List returns the files so far, whether or not they could be read.
func (files *Files) List() []*File {
	files.mu.Lock()
	defer files.mu.Unlock()
	return slices.Clip(files.all)
}

func cannotRead(err error) *diag.Error {
	e := &diag.Error{Message: "cannot read " + err.Error()}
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

// Guard calls read, and turns the fault, panic or error that comes of an input
// changing under it into an error that names the input. Every goroutine that
// touches an input's bytes must do so within a guard of its own.
func (files *Files) Guard(read func() error) error {
	err := files.mapped.Guard(read)
	if errors.Is(err, mapfile.ErrChanged) {
		return &diag.Error{Message: err.Error(), Help: "link again when nothing is writing to it; a build must finish that file before it links"}
	}
	return err
}
