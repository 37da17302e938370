package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/tools/rustc"
)

// A Crate is Rust source and how to compile it. Only Source is required.
type Crate struct {
	Name    string            // default "kernel"
	Source  string            // the text of the crate's root
	Files   map[string]string // the text of its other files, by path from the root's folder
	Type    string            // "cdylib" (the default), "rlib" or, with Host, "bin"
	Opt     string            // -Copt-level; default "3"
	Debug   bool              // whether to ask for debug info
	Arch    string            // default "sm_90"; "default" sends no -Ctarget-cpu
	Edition string            // default "2024"
	Host    bool              // compile for this machine's CPU
	Deps    []*Build          // rlibs that it uses
	Flags   []string          // more flags for rustc
	// Convergent compiles it as "ptxlink rustc" does. All crates of a program must agree.
	Convergent bool
}

// A Build is a compiled crate. Its files are in the cache: do not change them.
type Build struct {
	Name string
	Dir  string
	Path string // the rlib, or the host program; "" for a GPU cdylib

	// For a GPU cdylib, rustc stops short of linking:
	Args    []string // the arguments it gave its linker, less "-o OUT"
	Objects []string // the bitcode objects among them
	Rlibs   []string // the rlibs among them

	searchDirs []string // where rustc finds this crate's dependencies
	linkerPath string   // the PATH that rustc gave its linker
}

// Environ returns the environment in which rustc would run the linker.
func (b *Build) Environ() []string {
	return append(Environ(), "PATH="+b.linkerPath)
}

// Command returns the command that rustc would run with the given linker to
// write out, with more arguments at the end.
func (b *Build) Command(ctx context.Context, linker, out string, more ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, linker, slices.Concat(b.Args, []string{"-o", out}, more)...)
	cmd.Env = b.Environ()
	return cmd
}

// ResponseFile returns Args as the text of a file that a linker reads for @FILE.
func (b *Build) ResponseFile() string {
	return strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(strings.Join(b.Args, "\n")) + "\n"
}

// WithoutDebugInfo returns the same link less rustc's --debug, which makes the
// linker strip debug info.
func (b *Build) WithoutDebugInfo() *Build {
	stripped := *b
	stripped.Args = slices.DeleteFunc(slices.Clone(b.Args), func(arg string) bool { return arg == "--debug" })
	return &stripped
}

// recorder stands in for the linker. It keeps the objects, which rustc deletes.
const recorder = `#!/bin/sh
set -e
mkdir objects
printf '%s' "$PATH" >linker-path
printf '%s\n' "$@" >linker-args
for arg; do
	case $arg in *.o) cp "$arg" objects/ ;; esac
done
`

// Compile runs rustc on c, unless the cache has the result.
func (r *Rust) Compile(c Crate) (*Build, error) {
	c.Name, c.Type = cmp.Or(c.Name, "kernel"), cmp.Or(c.Type, "cdylib")
	root := c.Name + ".rs"
	files := map[string]string{root: c.Source, "record-link": recorder}
	maps.Copy(files, c.Files)
	args := append(r.flags(c), root)

	dir, err := Cached(c.Name, fmt.Sprintf("%q %q %q %q", r.Rustc, r.Version, args, files), func(dir string) error {
		if err := WriteFiles(dir, files); err != nil {
			return err
		}
		cmd := exec.CommandContext(context.Background(), r.Rustc, args...)
		cmd.Dir, cmd.Env = dir, Environ()
		_, err := Output(cmd)
		return err
	})
	if err != nil {
		return nil, err
	}
	b := &Build{Name: c.Name, Dir: dir, searchDirs: append(searchDirs(c.Deps), dir)}
	switch {
	case c.Type == "rlib":
		b.Path = filepath.Join(dir, "lib"+c.Name+".rlib")
	case c.Host:
		b.Path = filepath.Join(dir, c.Name)
	default:
		err = b.readRecording(dir)
	}
	return b, err
}

func (r *Rust) flags(c Crate) []string {
	flags := []string{
		"--crate-name", c.Name, "--crate-type", c.Type, "--edition", cmp.Or(c.Edition, "2024"),
		"-Copt-level=" + cmp.Or(c.Opt, "3"),
	}
	if !c.Host {
		flags = append(flags, "--target", Target, "--sysroot", r.Sysroot, "-Clinker=./record-link")
		if c.Convergent {
			flags = append(flags, rustc.ConvergentFlags()...)
		}
		if c.Arch != "default" {
			flags = append(flags, "-Ctarget-cpu="+cmp.Or(c.Arch, "sm_90"))
		}
	}
	if c.Debug {
		flags = append(flags, "-Cdebuginfo=2")
	}
	for _, dep := range c.Deps {
		flags = append(flags, "--extern", dep.Name+"="+dep.Path)
	}
	for _, dir := range searchDirs(c.Deps) {
		flags = append(flags, "-Ldependency="+dir)
	}
	return append(flags, c.Flags...)
}

func searchDirs(deps []*Build) []string {
	var dirs []string
	for _, dep := range deps {
		for _, dir := range dep.searchDirs {
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// readRecording turns what the recorder saw into a command line that works
// from any folder.
func (b *Build) readRecording(dir string) error {
	path, err := os.ReadFile(filepath.Join(dir, "linker-path"))
	if err != nil {
		return err
	}
	b.linkerPath = string(path)
	text, err := os.ReadFile(filepath.Join(dir, "linker-args"))
	if err != nil {
		return err
	}
	args := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "-o":
			i++
			continue
		case strings.HasSuffix(arg, ".o"):
			arg = filepath.Join(dir, "objects", filepath.Base(arg))
			b.Objects = append(b.Objects, arg)
		case strings.HasSuffix(arg, ".rlib"):
			b.Rlibs = append(b.Rlibs, arg)
		}
		b.Args = append(b.Args, arg)
	}
	return nil
}

// WriteFiles writes each text to its path under dir. A text that starts with
// "#!/" is made executable.
func WriteFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(text, "#!/") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), mode); err != nil {
			return err
		}
	}
	return nil
}
