// Package tool runs the external programs of a link: ptxas, nvlink, llc and
// their kin. One Runner serves a whole link, so that -v, --dry-run and
// --save-temps treat every step alike.
package tool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// A Runner starts programs and owns the folder for their temporary files.
// The zero value runs quietly. Its methods are safe for concurrent use, and
// its owner must call Close.
type Runner struct {
	// Echo, if set, receives each command as a line of POSIX shell before it runs.
	Echo io.Writer
	// DryRun makes Run print each command to Echo without starting it.
	DryRun bool
	// KeepDir, if set, is used as the scratch folder and survives Close.
	KeepDir string
	// Reserved, if set, reports the paths in KeepDir that Path must pass over.
	Reserved func(path string) bool
	// Lock, if set, is called before KeepDir is used, to keep other links out of it until Close.
	Lock func(dir string) (unlock func(), err error)

	unlock  func()
	mu      sync.Mutex
	scratch string
	taken   map[string]bool
}

// A Command is one run of a program.
type Command struct {
	Path  string
	Args  []string
	Env   []string // NAME=value, added to this process's environment
	Dir   string   // working folder; empty means this process's
	Stdin []byte
	// Compiler starts from CompilerEnviron. That changes only its speed, so it is not echoed.
	Compiler bool
}

// Output is what a program printed.
type Output struct {
	Stdout, Stderr []byte
}

// An Error reports a program that could not start, or that failed.
type Error struct {
	Command  Command
	ExitCode int    // -1 if the program did not start, or a signal ended it
	Stderr   string // what it printed, on stdout if stderr was empty
	Err      error
}

// maxErrorLines keeps a failure on one screen: ptxas can print a line for
// every instruction.
const maxErrorLines = 20

func (e *Error) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s failed: %v", filepath.Base(e.Command.Path), e.Err)
	if e.Stderr == "" {
		return b.String()
	}
	lines := strings.Split(e.Stderr, "\n")
	for _, line := range lines[:min(len(lines), maxErrorLines)] {
		b.WriteString("\n  " + strings.TrimRight(line, "\r"))
	}
	if more := len(lines) - maxErrorLines; more > 0 {
		fmt.Fprintf(&b, "\n  (%d more lines)", more)
	}
	return b.String()
}

func (e *Error) Unwrap() error { return e.Err }

// Run runs the program at path with args. See RunCommand.
func (r *Runner) Run(ctx context.Context, path string, args ...string) (Output, error) {
	return r.RunCommand(ctx, Command{Path: path, Args: args})
}

// RunCommand runs c and waits for it. A failure is an *Error. If ctx ends
// first, the program and its children are killed and the error is ctx's.
func (r *Runner) RunCommand(ctx context.Context, c Command) (Output, error) {
	r.echo(c)
	if r.DryRun {
		return Output{}, ctx.Err()
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, &stdout, &stderr
	if c.Compiler {
		cmd.Env = CompilerEnviron()
	}
	if c.Env != nil {
		cmd.Env = append(cmd.Environ(), c.Env...)
	}
	if c.Stdin != nil {
		cmd.Stdin = bytes.NewReader(c.Stdin)
	}
	killGroupOnCancel(cmd)
	cmd.WaitDelay = time.Second // a stray grandchild must not hold the pipes open

	err := runTied(cmd)
	out := Output{Stdout: stdout.Bytes(), Stderr: stderr.Bytes()}
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return out, ctx.Err()
	}
	return out, newError(c, out, err)
}

func newError(c Command, out Output, err error) *Error {
	e := &Error{Command: c, ExitCode: -1, Err: err, Stderr: string(bytes.TrimSpace(out.Stderr))}
	if e.Stderr == "" {
		e.Stderr = string(bytes.TrimSpace(out.Stdout))
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		e.ExitCode = exit.ExitCode()
	}
	return e
}

func (r *Runner) echo(c Command) {
	if r.Echo == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, _ = io.WriteString(r.Echo, c.String()+"\n") // a closed log must not fail the link
}

// Path returns a path in the scratch folder for a new file, making the folder
// on first use. The file is called name where that is safe and free. Name may
// be users' text: it cannot leave the folder, and no two calls collide.
func (r *Runner) Path(name string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.scratch == "" {
		if err := r.makeScratch(); err != nil {
			return "", err
		}
	}
	name = safeName(name)
	free := name
	for n := len(r.taken); !r.isFree(free); n++ {
		free = fmt.Sprintf("%d-%s", n, name)
	}
	r.taken[strings.ToLower(free)] = true
	path := filepath.Join(r.scratch, free)
	if r.KeepDir != "" && !r.DryRun {
		// An earlier link's file must not pass for this one's, nor a link there lead a tool to another file.
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			return path, os.Remove(path)
		}
	}
	return path, nil
}

func (r *Runner) isFree(name string) bool {
	// Compared in lower case, since some file systems do.
	return !r.taken[strings.ToLower(name)] && (r.KeepDir == "" || r.Reserved == nil || !r.Reserved(filepath.Join(r.scratch, name)))
}

// WriteFile writes data to a new file at r.Path(name), and returns that path.
func (r *Runner) WriteFile(name string, data []byte) (string, error) {
	path, err := r.Path(name)
	if err != nil {
		return "", err
	}
	return path, os.WriteFile(path, data, 0o666)
}

func (r *Runner) makeScratch() (err error) {
	dir := r.KeepDir
	if dir != "" {
		if err = os.MkdirAll(dir, 0o777); err == nil && r.Lock != nil {
			r.unlock, err = r.Lock(dir)
		}
	} else {
		dir, err = os.MkdirTemp("", "ptxlink-")
	}
	if err == nil {
		// Absolute, so that no tool takes a path for a flag.
		r.scratch, err = filepath.Abs(dir)
	}
	if err != nil {
		return fmt.Errorf("cannot make a folder for temporary files: %w", err)
	}
	r.taken = map[string]bool{}
	return nil
}

// Close removes the scratch folder, unless it is KeepDir.
func (r *Runner) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	dir := r.scratch
	if r.unlock != nil {
		r.unlock()
	}
	r.scratch, r.unlock = "", nil
	if dir == "" || r.KeepDir != "" {
		return nil
	}
	return os.RemoveAll(dir)
}

// safeName keeps the end of name, where the extension is, in characters that
// every file system and every tool's option parser takes as they are.
func safeName(name string) string {
	const maxLength = 120
	b := []byte(name[max(0, len(name)-maxLength):])
	for i, c := range b {
		if !isAlphanumeric(c) && (i == 0 || c != '.' && c != '-') {
			b[i] = '_'
		}
	}
	if len(b) == 0 {
		return "_"
	}
	return string(b)
}
