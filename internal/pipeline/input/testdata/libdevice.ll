; libdevice has a triple of its own.
source_filename = "llvm-link"
target triple = "nvptx64-nvidia-gpulibs"

define void @of_libdevice() { ret void }
