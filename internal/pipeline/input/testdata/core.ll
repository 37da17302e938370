; A module of core, as rustc names its source.
source_filename = "core.5d3c7a1f-cgu.0"
target triple = "nvptx64-nvidia-cuda"

define void @of_core() { ret void }
