package llvm

import "slices"

// Triple is the only target.
const Triple = "nvptx64-nvidia-cuda"

// DataLayout returns the layout that a major version of LLVM has for Triple.
func DataLayout(version int) string {
	switch {
	case version < 21:
		return "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
	case version < 22:
		return "e-p6:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
	}
	return "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
}

// PTXVersions returns the versions of PTX from 6.0 that a major version of LLVM
// compiles for, as its features number them, oldest first.
func PTXVersions(version int) []int {
	all := []int{60, 61, 62, 63, 64, 65, 70, 71, 72, 73, 74, 75, 76, 77, 78, 80, 81, 82, 83, 84, 85, 86, 87, 88, 90, 91, 92, 93}
	newest := []int{75, 78, 81, 83, 85, 87, 88, 90, 93}
	return all[:1+slices.Index(all, newest[min(version-OldestVersion, len(newest)-1)])]
}
