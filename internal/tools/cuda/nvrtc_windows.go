package cuda

import (
	"fmt"

	"golang.org/x/sys/windows"
)

func (t *Toolkit) openNVRTC() (uintptr, error) {
	path, err := t.part(t.bin, fmt.Sprintf("nvrtc64_%d0_0.dll", t.Version.Major))
	if err != nil {
		return 0, err
	}
	library, err := windows.LoadLibraryEx(path, 0, windows.LOAD_WITH_ALTERED_SEARCH_PATH)
	return uintptr(library), err
}
