; A module of compiler_builtins, as rustc names its source.
source_filename = "compiler_builtins.5d3c7a1f-cgu.007"
target triple = "nvptx64-nvidia-cuda"

define void @of_builtins() { ret void }
