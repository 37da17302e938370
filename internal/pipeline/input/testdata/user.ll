; A user's C file that is only called like a crate of Rust's.
source_filename = "core.c"
target triple = "nvptx64-nvidia-cuda"

define void @of_user() { ret void }
