package setup

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// viewedTools are the toolkit's own. Its bin folder may be /usr/bin, or a whole conda environment's.
var viewedTools = [...]string{
	"bin2c", "crt", "cudafe++", "cu++filt", "cuda-gdb", "cuobjdump", "compute-sanitizer", "fatbinary",
	"nvcc.profile", "nvdisasm", "nvprune", "ptxas", "tileiras", "__nvcc_device_query",
}

// writeView makes a toolkit in NVIDIA's layout out of links, with the stand-ins for two of its programs.
// It is for builds that take a toolkit's folder and no compiler's path.
func (w *writer) writeView(view string) error {
	if err := os.RemoveAll(view); err != nil {
		return err
	}
	bin := filepath.Join(view, "bin")
	if err := os.MkdirAll(bin, 0o777); err != nil {
		return err
	}
	errs := []error{os.Symlink(w.toolkit.Root, filepath.Join(view, cuda.ViewLink))}
	add := func(name, to string) {
		if _, err := os.Stat(to); err == nil {
			errs = append(errs, os.Symlink(to, filepath.Join(view, name)))
		}
	}
	if ptxas, err := w.toolkit.Tool("ptxas"); err == nil {
		for _, name := range viewedTools {
			add(filepath.Join("bin", name), filepath.Join(filepath.Dir(ptxas), name))
		}
	}
	if header, err := w.toolkit.Header("cuda_runtime.h"); err == nil {
		add("include", filepath.Dir(header))
	}
	if library, err := w.toolkit.Library("libcudart_static.a"); err == nil {
		add("lib64", filepath.Dir(library))
	}
	if libdevice, err := w.toolkit.Libdevice(); err == nil {
		add("nvvm", filepath.Dir(filepath.Dir(libdevice)))
	}
	for _, name := range []string{"extras", "version.json"} {
		add(name, filepath.Join(w.toolkit.Root, name))
	}
	for _, name := range standIns {
		errs = append(errs, w.writeStandIn(bin, name, true))
	}
	return errors.Join(errs...)
}
