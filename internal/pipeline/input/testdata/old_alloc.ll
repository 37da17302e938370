; A module of alloc, as old releases of rustc name its source.
source_filename = "alloc0-5d3c7a1f.rs"
target triple = "nvptx64-nvidia-cuda"

define void @of_alloc() { ret void }
