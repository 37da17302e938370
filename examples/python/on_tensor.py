"""Runs a Rust kernel on PyTorch's tensors. CuPy loads and launches it."""

from pathlib import Path

import cupy
import numpy
import ptxlink
import torch

x, y = torch.arange(1000.0, device="cuda"), torch.ones(1000, device="cuda")
module = cupy.cuda.Module()
module.load(ptxlink.build_crate(Path(__file__).parent / "kernels", arch="native", emit="cubin"))
saxpy = module.get_function("saxpy")

with cupy.cuda.Stream.from_external(torch.cuda.current_stream()):
    saxpy((4,), (256,), (numpy.float32(0.5), ptxlink.as_slice(x), ptxlink.as_slice(y)))
print(y[:3].tolist(), torch.equal(y, 1 + 0.5 * x))
