// Package setup writes the files through which a build system reaches ptxlink.
package setup

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

//go:embed ptxlink.cmake
var cmakeTemplate string

// A Request says what the files are to do.
type Request struct {
	// CUDAPath ties them to one toolkit.
	CUDAPath string
	// Flags are given to every link.
	Flags []string
}

// The names in the folder.
const (
	cmakeName = "ptxlink.cmake"
	viewName  = "cuda"
)

var standIns = [...]string{"nvcc", "nvlink"}

type writer struct {
	Request
	self    string
	toolkit *cuda.Toolkit // nil if there is none
}

// Write fills dir, and returns the paths that it wrote, and whether a view of a toolkit is among them.
// It replaces only what it wrote before.
func Write(dir string, request Request) (written []string, viewed bool, err error) {
	if runtime.GOOS == "windows" {
		return nil, false, &diag.Error{Message: "the device link is for Linux, so there is nothing to set up on Windows", Help: "use WSL"}
	}
	w := &writer{Request: request}
	if err := errors.Join(w.findSelf(), w.findToolkit(), checkFree(dir)); err != nil {
		return nil, false, err
	}
	if written, err = w.write(dir); err != nil {
		err = &diag.Error{Message: fmt.Sprintf("cannot set up %s: %v", dir, err), Help: "name a folder that you can write to"}
	}
	return written, w.toolkit != nil, err
}

// findSelf prefers the path that was run to what it links to, which an upgrade may remove.
func (w *writer) findSelf() (err error) {
	if path, err := exec.LookPath(os.Args[0]); err == nil && cuda.IsStandIn(path) {
		w.self, err = filepath.Abs(path)
		return err
	}
	w.self, err = os.Executable()
	return err
}

func (w *writer) findToolkit() (err error) {
	root := w.CUDAPath
	if nvcc := cuda.FindReal("nvcc", "", nil); root == "" && nvcc != "" {
		root = cuda.RootOf(nvcc)
	}
	if w.toolkit, err = cuda.Find(root); w.CUDAPath == "" {
		return nil
	}
	return err
}

func checkFree(dir string) error {
	var errs []error
	for _, name := range append(standIns[:], cmakeName, viewName) {
		path := filepath.Join(dir, name)
		_, err := os.Lstat(path)
		_, notView := os.Readlink(filepath.Join(path, cuda.ViewLink))
		if err == nil && notView != nil && !cuda.IsStandIn(path) {
			errs = append(errs, &diag.Error{Message: path + " exists, and ptxlink did not write it", Help: "name a folder of its own"})
		}
	}
	return errors.Join(errs...)
}

func (w *writer) write(dir string) (written []string, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	for _, name := range standIns {
		if err := w.writeStandIn(dir, name, w.CUDAPath != ""); err != nil {
			return written, err
		}
		written = append(written, filepath.Join(dir, name))
	}
	if err := replace(filepath.Join(dir, cmakeName), w.cmake(), 0); err != nil {
		return written, err
	}
	if written = append(written, filepath.Join(dir, cmakeName)); w.toolkit == nil {
		return written, nil
	}
	if err := w.writeView(filepath.Join(dir, viewName)); err != nil {
		return written, err
	}
	return append(written, filepath.Join(dir, viewName)), nil
}

func (w *writer) writeStandIn(dir, name string, tied bool) error {
	words := []string{w.self, "--as=" + name}
	if tied {
		words = append(words, "--toolkit="+w.toolkit.Root)
	} else if w.toolkit != nil {
		words = append(words, "--last-resort="+w.toolkit.Root)
	}
	for _, flag := range w.Flags {
		words = append(words, "--flag="+flag)
	}
	for i, word := range words {
		words[i] = tool.Quote(word)
	}
	return replace(filepath.Join(dir, name), fmt.Appendf(nil, "#!/bin/sh\n%s\nexec %s -- \"$@\"\n", cuda.StandInMark, strings.Join(words, " ")), 0o111)
}

// replace leaves a file that is right already, since builds start again when their compiler is newer.
func replace(path string, data []byte, executable fs.FileMode) error {
	if old, err := os.ReadFile(path); err != nil || !bytes.Equal(old, data) {
		if err := outfile.Replace(path, data); err != nil {
			return err
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return os.Chmod(path, info.Mode()|info.Mode()>>2&executable)
}

func (w *writer) cmake() []byte {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, `;`, `\;`, `@`, `\@`).Replace
	var flags strings.Builder
	for _, flag := range w.Flags {
		flags.WriteString(` "` + quote(flag) + `"`)
	}
	return []byte(strings.NewReplacer("@PTXLINK@", quote(w.self), " @FLAGS@", flags.String()).Replace(cmakeTemplate))
}
