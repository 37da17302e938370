"""Inlines a Rust function into a CuPy kernel."""

from pathlib import Path

import cupy
import ptxlink
from cupy.cuda import nvrtc

SOURCE = """
extern "C" __device__ float smoothstep(float);
extern "C" __global__ void ease(float *x) { x[threadIdx.x] = smoothstep(x[threadIdx.x]); }
"""
x = cupy.linspace(0, 1, 5, dtype=cupy.float32)
gpu = x.device.compute_capability

program = nvrtc.createProgram(SOURCE, "ease.cu", [], [])
nvrtc.compileProgram(program, ["-rdc=true", f"-arch=compute_{gpu}"])
rust = ptxlink.build_crate(Path(__file__).parent / "kernels", arch=f"sm_{gpu}")
cubin = ptxlink.link([nvrtc.getPTX(program), rust], arch=f"sm_{gpu}", emit="cubin", whole_program=True)

module = cupy.cuda.Module()
module.load(cubin)
module.get_function("ease")((1,), (5,), (x,))
print(x.tolist())
