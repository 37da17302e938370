package seeded

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// A Unit is a file of C or of CUDA, as its name says, and its compiler's flags for the GPU.
type Unit struct {
	Name, Source string
	Flags        []string
}

// compileUnits returns the arguments that add p's units to a link.
func (p *Program) compileUnits() ([]string, error) {
	var args []string
	for _, u := range p.Units {
		compile := u.compileC
		if filepath.Ext(u.Name) == ".cu" {
			compile, args = u.compileCUDA, append(args, "--whole-program")
		}
		path, err := compile()
		if err != nil {
			return nil, err
		}
		args = append(args, path)
	}
	return args, nil
}

func (u Unit) compileC() (string, error) {
	clang, err := toolchain.SystemLLVM("clang")
	if err != nil {
		return "", err
	}
	return u.compile(clang, ".bc", "--target="+toolchain.Target, "-ffreestanding", "-emit-llvm", "-c")
}

func (u Unit) compileCUDA() (string, error) {
	nvcc, err := toolchain.CUDATool("nvcc")
	if err != nil {
		return "", err
	}
	if slices.Contains(u.Flags, "-ptx") {
		return u.compile(nvcc, ".ptx")
	}
	return u.compile(nvcc, ".o")
}

// compileHostC returns the flags with which rustc links p's C for the CPU.
func (p *Program) compileHostC(opt string) ([]string, error) {
	if p.HostC == "" {
		return nil, nil
	}
	clang, err := toolchain.SystemLLVM("clang")
	if err != nil {
		return nil, err
	}
	object, err := Unit{Name: "host.c", Source: p.HostC}.compile(clang, ".o", "-O"+opt, "-fPIC", "-c")
	return []string{"-Clink-arg=" + object}, err
}

// compile returns the path of the compiler's output, in the cache.
func (u Unit) compile(compiler, extension string, flags ...string) (string, error) {
	output := u.Name + extension
	args := slices.Concat(flags, u.Flags, []string{"-w", u.Name, "-o", output})
	dir, err := toolchain.Cached(cratePrefix+"unit", fmt.Sprintf("%q %q %q", compiler, args, u.Source), func(dir string) error {
		if err := toolchain.WriteFiles(dir, map[string]string{u.Name: u.Source}); err != nil {
			return err
		}
		cmd := exec.CommandContext(context.Background(), compiler, args...)
		cmd.Dir, cmd.Env = dir, toolchain.Environ()
		_, err := toolchain.Output(cmd)
		return err
	})
	return filepath.Join(dir, output), err
}
