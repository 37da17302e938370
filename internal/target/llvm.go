package target

import (
	"slices"
	"strconv"
)

// Triple is LLVM's name for the only target.
const Triple = "nvptx64-nvidia-cuda"

// DataLayout returns the layout that a major version of LLVM has for Triple.
func DataLayout(llvm int) string {
	switch {
	case llvm < 21:
		return "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
	case llvm < 22:
		return "e-p6:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64"
	}
	return "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
}

// PTXOf returns the versions of PTX from 6.0 that a major version of LLVM compiles
// for, oldest first.
func PTXOf(llvm int) (versions []PTX) {
	const oldestLLVM = 15
	newest := []int{75, 78, 81, 83, 85, 87, 88, 90, 93}
	for _, n := range []int{60, 61, 62, 63, 64, 65, 70, 71, 72, 73, 74, 75, 76, 77, 78, 80, 81, 82, 83, 84, 85, 86, 87, 88, 90, 91, 92, 93} {
		if n <= newest[min(max(llvm-oldestLLVM, 0), len(newest)-1)] {
			versions = append(versions, DecodePTX(n))
		}
	}
	return versions
}

// Feature returns the target feature that asks LLVM for a version of PTX.
func Feature(v PTX) string { return "+ptx" + strconv.Itoa(10*v.Major+v.Minor) }

// CPUFor returns the architecture to ask a major version of LLVM for. That is arch, unless it is newer
// than LLVM and an older one of its family is not: all that one's code is good for arch too.
func CPUFor(llvm int, arch Arch) Arch {
	versions := PTXOf(llvm)
	has := func(a Arch) bool { return a.MinPTX().Compare(versions[len(versions)-1]) <= 0 }
	if arch = arch.Real(); has(arch) || llvm > newestLLVM {
		return arch
	}
	for _, older := range slices.Backward(Archs()) {
		if has(older) && older.CubinRunsOn(arch) && (older.Suffix == 0 || arch.Suffix != 0) {
			return older
		}
	}
	return arch
}

// newestLLVM is the last that PTXOf knows.
const newestLLVM = 23
