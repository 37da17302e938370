//go:build !windows

package driver

import "github.com/ebitengine/purego"

func openLibrary() (uintptr, error) {
	// Container runtimes and WSL mount the driver where the loader may not look.
	for _, path := range []string{"libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"} {
		if lib, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL); err == nil {
			return lib, nil
		}
	}
	return 0, ErrNotInstalled
}

func findSymbol(lib uintptr, name string) (uintptr, error) { return purego.Dlsym(lib, name) }
