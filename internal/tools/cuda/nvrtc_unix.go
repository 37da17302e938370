//go:build unix

package cuda

import (
	"fmt"

	"github.com/ebitengine/purego"
)

func (t *Toolkit) openNVRTC() (uintptr, error) {
	path, err := t.Library(fmt.Sprintf("libnvrtc.so.%d", t.Version.Major))
	if err != nil {
		if path, err = t.Library("libnvrtc.so"); err != nil {
			return 0, err
		}
	}
	// NVRTC loads its built-ins by bare name, which could find another
	// toolkit's, or none. A library that is loaded already comes first.
	if builtins, err := t.Library("libnvrtc-builtins.so." + t.Version.String()); err == nil {
		if _, err := purego.Dlopen(builtins, purego.RTLD_LAZY); err != nil {
			return 0, err
		}
	}
	return purego.Dlopen(path, purego.RTLD_LAZY)
}
