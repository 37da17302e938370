// Package crate builds Rust crates for other build systems, which run it at every build.
package crate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Crate is a package, and how cargo is to build it.
type Crate struct{ Folder, Profile, Features string }

// A Request says what to build. Its paths are absolute.
type Request struct {
	Crates []Crate
	// Emit is PTX, a cubin, a fatbin, or an object for a device link.
	Emit target.Format
	// Array, if set, makes the output a header that has the code in the array Array_image.
	Array string
	// Archs are as the linker takes them.
	Archs, LinkArgs []string
	Output, Work    string
	// Headers each get an object's declarations.
	Headers []string
	// Ptxlink is the program to link with, and CXX compiles an object's stubs. Sysroot and CUDAPath may be empty.
	Ptxlink, Cargo, CXX, Sysroot, CUDAPath string
	// Log gets the compiler's and the linker's messages.
	Log io.Writer
}

type builder struct {
	Request
	env       []string
	rustflags []string
	stamp     *stamp
}

// Build brings the output up to date. It leaves alone one that is, so that nothing after it is built again.
func Build(ctx context.Context, request Request) error {
	b := &builder{Request: request}
	tools, err := b.findTools(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.Work, 0o777); err != nil {
		return &diag.Error{Message: "cannot make a folder for cargo: " + err.Error(), Help: "name one that you can write to with --work"}
	}
	unlock, err := outfile.Lock(ctx, b.Work)
	if err != nil {
		return err
	}
	defer unlock()
	// Cargo would take one package for another of its name, and does not see what its wrapper is told.
	tools += fmt.Sprint(b.isObject())
	for _, c := range b.Crates {
		tools += fmt.Sprintf("%q", c.Folder)
	}
	if b.stamp, err = takeStamp(b.targetDir(), tools); err != nil {
		return err
	}
	if b.isObject() {
		err = b.buildObject(ctx)
	} else {
		err = b.buildImage(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(err, b.stamp.save(err == nil))
}

func (b *builder) isObject() bool { return b.Emit == target.ToObject }

func (b *builder) targetDir() string { return filepath.Join(b.Work, "target") }

// toolArgs returns the linker's flags that choose its tools and some architectures.
func (b *builder) toolArgs(archs []string) []string {
	flags := []string{"--cuda-path=" + b.CUDAPath}
	for _, arch := range archs {
		flags = append(flags, "--arch="+arch)
	}
	return flags
}

// forLinker returns rustc's flags for a link. The names of the files that it writes beside its output start with stem.
func (b *builder) forLinker(stem string) []string {
	own := []string{"--emit=" + string(b.Emit)}
	if b.isObject() {
		own = []string{"--emit=cpp", "--header=" + stem + ".h"}
	}
	flags := []string{"--force-warn=linker-messages"} // or rustc drops what a linker that succeeds has printed
	for _, arg := range slices.Concat(b.toolArgs(b.Archs), b.LinkArgs, own, []string{"--dependency-file=" + stem + ".link.d"}) {
		flags = append(flags, "-Clink-arg="+arg)
	}
	return flags
}

// A product is what one link made. Only C++ source has a header.
type product struct{ code, header []byte }

// collect reads what a link with forLinker's flags has written.
func (b *builder) collect(output, stem string) (p product, err error) {
	if err := b.stamp.addLinked(stem + ".link.d"); err != nil {
		return p, err
	}
	if p.code, err = os.ReadFile(output); err == nil && b.isObject() {
		p.header, err = os.ReadFile(stem + ".h")
	}
	return p, err
}

func (b *builder) buildImage(ctx context.Context) error {
	products, err := b.linkAll(ctx)
	if err != nil {
		return err
	}
	if b.Array == "" {
		return update(ctx, b.Output, products[0].code)
	}
	header := fmt.Appendf(nil, "#pragma once\nstatic const unsigned char %s_image[] __attribute__((aligned(8))) = {", b.Array)
	for _, c := range products[0].code {
		header = fmt.Appendf(header, "0x%02x,", c)
	}
	return update(ctx, b.Output, append(header, "};\n"...))
}

// update writes a file unless it holds the data already.
func update(ctx context.Context, path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
			return nil
		}
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = outfile.Write(ctx, path, data)
	}
	if err != nil {
		return diag.Unwritable(path, err)
	}
	return nil
}

func (b *builder) command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), b.env, []string{"PWD=" + dir})
	return cmd
}

// ask returns what a program prints, which must succeed.
func (b *builder) ask(ctx context.Context, dir, program string, args ...string) (string, error) {
	var said strings.Builder
	cmd := b.command(ctx, dir, program, args...)
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		_, _ = io.WriteString(b.Log, said.String())
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
