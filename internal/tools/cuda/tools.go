package cuda

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// Run runs one of the toolkit's programs, such as "nvlink", and returns what
// it printed on stderr: its warnings, and its statistics if it was given -v.
func (t *Toolkit) Run(ctx context.Context, r *tool.Runner, name string, args ...string) (log string, err error) {
	path, err := t.Tool(name)
	if err != nil {
		return "", err
	}
	out, err := r.Run(ctx, path, args...)
	return string(out.Stderr), err
}

// Ptxas assembles the PTX file at input into a cubin at output.
func (t *Toolkit) Ptxas(ctx context.Context, r *tool.Runner, arch Arch, input, output string, flags ...string) (log string, err error) {
	args := append([]string{"-arch=" + arch.Real().String(), "-o", output, input}, flags...)
	return t.Run(ctx, r, "ptxas", args...)
}

// Nvlink links the relocatable cubins at inputs into a cubin at output. It
// tells inputs apart by their extensions, and only warns of one that is for
// another architecture, so the caller must check them first.
func (t *Toolkit) Nvlink(ctx context.Context, r *tool.Runner, arch Arch, inputs []string, output string, flags ...string) (log string, err error) {
	args := append([]string{"-arch=" + arch.Real().String(), "-o", output}, inputs...)
	return t.Run(ctx, r, "nvlink", append(args, flags...)...)
}

// An Image is a file to put in a fatbin: PTX if Arch is virtual, else a cubin.
type Image struct {
	Arch Arch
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
