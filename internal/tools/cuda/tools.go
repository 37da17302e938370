package cuda

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// Run runs one of the toolkit's programs, such as "nvlink", and returns what
// it printed on stderr: its warnings, and its statistics if it was given -v.
func (t *Toolkit) Run(ctx context.Context, r *tool.Runner, name string, args ...string) (log string, err error) {
	path, err := t.Tool(name)
	if err != nil {
		return "", err
	}
	out, err := r.RunCommand(ctx, tool.Command{Path: path, Args: args, Compiler: name == "ptxas"})
	return string(out.Stderr), err
}

// Ptxas assembles the PTX file at input into a cubin at output.
func (t *Toolkit) Ptxas(ctx context.Context, r *tool.Runner, arch target.Arch, input, output string, flags ...string) (log string, err error) {
	args := append([]string{"-arch=" + arch.Real().String(), "-o", output, input}, flags...)
	return t.Run(ctx, r, "ptxas", args...)
}

// Nvlink links the relocatable cubins at inputs into a cubin at output. It
// tells inputs apart by their extensions, and only warns of one that is for
// another architecture, so the caller must check them first.
func (t *Toolkit) Nvlink(ctx context.Context, r *tool.Runner, arch target.Arch, inputs []string, output string, flags ...string) (log string, err error) {
	args := append([]string{"-arch=" + arch.Real().String(), "-o", output}, inputs...)
	return t.Run(ctx, r, "nvlink", append(args, flags...)...)
}

// NVVMPath returns a folder for nvlink's -nvvmpath, under which it loads lib64/libnvvm.so to compile LTO IR.
// NVIDIA's wheels have that library elsewhere and by another name, so for them it is a temporary folder of links.
func (t *Toolkit) NVVMPath(r *tool.Runner) (string, error) {
	libdevice, err := t.Libdevice()
	if err != nil {
		return "", err
	}
	const wanted = "lib64/libnvvm.so"
	nvvm := filepath.Dir(filepath.Dir(libdevice))
	library, missing := t.Library("libnvvm.so.4")
	if missing != nil || isFile(filepath.Join(nvvm, wanted)) {
		return nvvm, nil //nolint:nilerr // nvlink says if it cannot do without
	}
	if nvvm, err = r.Path("nvvm"); err != nil {
		return "", err
	}
	for name, to := range map[string]string{wanted: library, "libdevice/" + filepath.Base(libdevice): libdevice} {
		link := filepath.Join(nvvm, name)
		if old, err := os.Readlink(link); err == nil && filepath.Base(old) == filepath.Base(to) {
			_ = os.Remove(link) // left by --save-temps; Symlink reports one that stays
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o777), os.Symlink(to, link)); err != nil {
			return "", err
		}
	}
	return nvvm, nil
}

// An Image is a file to put in a fatbin: PTX if target.Arch is virtual, else a cubin.
type Image struct {
	Arch target.Arch
	Path string
}

// Fatbinary packs images into a fatbin at output.
func (t *Toolkit) Fatbinary(ctx context.Context, r *tool.Runner, images []Image, output string, flags ...string) error {
	path, err := t.Tool("fatbinary")
	if err != nil {
		return err
	}
	// fatbinary splits its options at commas, and a temporary folder's name
	// may hold one, so it runs beside its files.
	dir := filepath.Dir(output)
	args := append([]string{"-64", "--create=" + filepath.Base(output)}, flags...)
	for _, image := range images {
		file, err := filepath.Rel(dir, image.Path)
		if err != nil {
			return err
		}
		kind := "elf"
		if image.Arch.Virtual {
			kind = "ptx"
		}
		args = append(args, fmt.Sprintf("--image3=kind=%s,sm=%s,file=%s", kind, image.Arch.Number(), file))
	}
	_, err = r.RunCommand(ctx, tool.Command{Path: path, Args: args, Dir: dir})
	return err
}

// Explain presents the failure of one of the toolkit's programs. It passes on
// nil and a cancellation.
func Explain(message string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	e := &diag.Error{Message: message, Help: "-v prints each command, and --save-temps keeps the files that it read"}
	for line := range strings.Lines(err.Error()) {
		e.Notes = append(e.Notes, strings.TrimSpace(line))
	}
	_, ran := errors.AsType[*tool.Error](err)
	if missing, ok := errors.AsType[*MissingError](err); ok && !ran {
		e.Help = missing.Help()
	} else if incomplete, ok := errors.AsType[*tool.IncompleteError](err); ok {
		e.Help = incomplete.Help()
	}
	return e
}
