"""Link GPU code from Rust and CUDA C++, with the ptxlink program that this package installs."""

from ._arrays import DeviceArray, as_matrix, as_slice
from ._program import LinkError, LinkWarning, build_crate, executable, link

__all__ = ["DeviceArray", "LinkError", "LinkWarning", "as_matrix", "as_slice", "build_crate", "executable", "link"]
