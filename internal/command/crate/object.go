package crate

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/stubs"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// buildObject links the crates to C++ source, and compiles that. The host's compiler knows how its callers pass each struct.
func (b *builder) buildObject(ctx context.Context) error {
	compiler, err := exec.LookPath(b.CXX)
	if err != nil {
		return &diag.Error{Message: "cannot find a C++ compiler for the host stubs: " + err.Error(), Help: "install one, or name it with --cxx or CXX"}
	}
	toolkit, err := cuda.NewFinder(b.CUDAPath).Need("host stubs are compiled with CUDA's headers")
	if err != nil {
		return err
	}
	if _, err := toolkit.Header("cuda_runtime_api.h"); err != nil {
		return &diag.Error{Message: "cannot compile the host stubs, since " + err.Error(), Help: "install the CUDA runtime's headers there, or name a complete toolkit with --cuda-path"}
	}
	products, err := b.linkAll(ctx)
	if err != nil {
		return err
	}
	var source, header []byte
	for _, p := range products {
		source, header = append(source, p.code...), append(header, p.header...)
	}
	// Optimising would nearly triple the time, for a few checks in front of a call of the driver.
	const sourceName, objectName = "stubs.cpp", "stubs.o"
	object, args := filepath.Join(b.targetDir(), objectName), []string{"-c", sourceName, "-o", objectName, "-std=c++14", "-fPIC", "-fno-exceptions", "-w", "-Wno-psabi"}
	for _, dir := range toolkit.IncludeDirs() {
		args = append(args, "-I"+dir)
	}
	sum := sha256.Sum256(slices.Concat(fmt.Appendf(nil, "%q %q", cache.Identity(compiler), args), source))
	made := func() string { return fmt.Sprintf("%x %s", sum, cache.Identity(object)) }
	if b.stamp.Object != made() {
		taken, err := b.namesInCLibrary(ctx, compiler)
		if err != nil {
			return err
		}
		source = stubs.WithPlainNames(source, func(name string) bool { return taken[name] })
		if err := outfile.Replace(filepath.Join(b.targetDir(), sourceName), source); err != nil {
			return diag.Unwritable(filepath.Join(b.targetDir(), sourceName), err)
		}
		cmd := b.command(ctx, b.targetDir(), compiler, args...)
		cmd.Stdout, cmd.Stderr = b.Log, b.Log
		if err := cmd.Run(); err != nil {
			return &diag.Error{
				Message: fmt.Sprintf("%s cannot compile the host stubs in %s: %v", compiler, filepath.Join(b.targetDir(), sourceName), err),
				Help:    "if it is a name of the crate's that C++ or CUDA has too, rename that; otherwise name another compiler with --cxx",
			}
		}
		b.stamp.Object = made()
	}
	for _, path := range b.Headers {
		if err := update(ctx, path, header); err != nil {
			return err
		}
	}
	data, err := os.ReadFile(object)
	if err != nil {
		return err
	}
	return update(ctx, b.Output, data)
}

// namesInCLibrary returns those that no stub may have. A kernel called read would get the CUDA runtime's calls of that.
func (b *builder) namesInCLibrary(ctx context.Context, compiler string) (map[string]bool, error) {
	names := map[string]bool{"main": true}
	for _, library := range []string{"libc.so.6", "libm.so.6"} {
		path, err := b.ask(ctx, b.Work, compiler, "-print-file-name="+library)
		if err != nil {
			return nil, err
		}
		var symbols []elf.Symbol
		file, err := elf.Open(path)
		if err == nil {
			symbols, err = file.DynamicSymbols()
			_ = file.Close()
		}
		if err != nil {
			return nil, &diag.Error{Message: fmt.Sprintf("cannot read the C library of %s: %v", compiler, err), Help: "name a compiler for Linux with glibc, with --cxx"}
		}
		for _, s := range symbols {
			names[s.Name] = true
		}
	}
	return names, nil
}
