"""Nothing here names ptxlink. To build and check it:

ptxlink setup ~/ptxlink
PYTORCH_NVCC=~/ptxlink/nvcc python setup.py build_ext --inplace && python check.py
"""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="softsign",
    ext_modules=[
        CUDAExtension(
            "softsign",
            ["binding.cpp", "apply.cu", "curve.cu"],
            dlink=True,
            extra_compile_args={"cxx": ["-g0"], "nvcc": ["-rdc=true"]},
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
