# Shared by the scripts here. internal/testenv/toolchain looks in the same places.
# shellcheck shell=bash disable=SC2034

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ptxlink-dev
target=nvptx64-nvidia-cuda

say() { printf '==> %s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }

# finished NAME: whether the cache's folder NAME was installed to the end.
finished() { [[ -e $cache/$1 && ! -e $cache/$1.incomplete ]]; }

has_target() { compgen -G "$1/lib/rustlib/$target/lib/liballoc-*.rlib" >/dev/null; }

# find_rust sets rust to a toolchain's folder, and sysroot to the folder that holds
# its standard library for the GPU.
find_rust() {
	if finished rust; then
		rust=$cache/rust
	else
		rust=$(rustc --print sysroot 2>/dev/null) || return
	fi
	if has_target "$rust"; then
		sysroot=$rust
	else
		sysroot=$cache/sysroot
		finished rust && finished sysroot
	fi
}
