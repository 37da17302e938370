"""Runs an example where there is no Rust: build_crate gives what it made on the machine that packed the test."""

import runpy
import sys
from pathlib import Path

import ptxlink

example, built = sys.argv[1], Path(sys.argv[2])
ptxlink.build_crate = lambda folder, arch, emit="ptx": (built / f"kernels.{emit}").read_bytes()
runpy.run_path(example)
