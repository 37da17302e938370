// Package crate builds Rust crates for the CMake function, which runs it at every build.
package crate

import (
	"bytes"
	"context"
	"crypto/sha256"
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
	"github.com/ptxlink/ptxlink/internal/tools/cache"
)

// A Crate is a package, and how cargo is to build it.
type Crate struct{ Folder, Profile, Features string }

// A Request says what to build. Its paths are absolute.
type Request struct {
	// Crates are one for a header, and any number for an object.
	Crates []Crate
	// Link asks for an object for a device link, in place of a header whose array Name_image is a fatbin.
	Link bool
	Name string
	// Archs are as CMake spells them, oldest first.
	Archs        []string
	Output, Work string
	// Ptxlink is the program to link with. Sysroot and CUDAPath may be empty.
	Ptxlink, Cargo, Sysroot, CUDAPath string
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
	if b.stamp, err = takeStamp(b.targetDir(), tools); err != nil {
		return err
	}
	if err = os.MkdirAll(filepath.Dir(b.Output), 0o777); err == nil && b.Link {
		err = b.buildObject(ctx)
	} else if err == nil {
		err = b.buildHeader(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(err, b.stamp.save(err == nil))
}

func (b *builder) targetDir() string { return filepath.Join(b.Work, "target") }

// linkArgs returns the linker's flags for some architectures.
func (b *builder) linkArgs(archs []string, flags ...string) []string {
	for _, arch := range archs {
		flags = append(flags, "--arch="+arch)
	}
	return append(flags, "--cuda-path="+b.CUDAPath)
}

func (b *builder) buildHeader(ctx context.Context) error {
	fatbin, err := b.link(ctx, b.Crates[0], b.linkArgs(b.Archs, "--emit=fatbin"))
	if err != nil {
		return err
	}
	header := fmt.Appendf(nil, "#pragma once\nstatic const unsigned char %s_image[] __attribute__((aligned(8))) = {", b.Name)
	for _, c := range fatbin {
		header = fmt.Appendf(header, "0x%02x,", c)
	}
	header = append(header, "};\n"...)
	if old, err := os.ReadFile(b.Output); err == nil && bytes.Equal(old, header) {
		return nil
	}
	if err := outfile.Replace(b.Output, header); err != nil {
		return diag.Unwritable(b.Output, err)
	}
	return nil
}

// buildObject makes PTX for the oldest GPU, with only what the crates export, and assembles that for each.
func (b *builder) buildObject(ctx context.Context) error {
	modules, err := b.linkAll(ctx, b.linkArgs(b.Archs[:min(1, len(b.Archs))], "--allow-undefined"))
	if err != nil {
		return err
	}
	args := b.linkArgs(b.Archs, "-dlink", "--relocatable", "--allow-undefined", "-o", b.Output)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", args, modules))
	made := func() string { return fmt.Sprintf("%x %s", sum, cache.Identity(b.Output)) }
	if b.stamp.Object == made() {
		return nil
	}
	for i, module := range modules {
		name := fmt.Sprintf("%s.%d.ptx", b.Name, i)
		if err := outfile.Replace(filepath.Join(b.Work, name), module); err != nil {
			return diag.Unwritable(filepath.Join(b.Work, name), err)
		}
		args = append(args, name)
	}
	cmd := b.command(ctx, b.Work, b.Ptxlink, args...)
	cmd.Stdout, cmd.Stderr = b.Log, b.Log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("cannot assemble the crate %s: %w", b.Name, err)
	}
	b.stamp.Object = made()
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
