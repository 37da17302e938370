"""Checks the Rust kernel against each back end of PyTorch's attention, and times them on the same numbers.

usage: python3 compare.py target/release/attention [BATCH HEADS TOKENS]
"""

import statistics
import subprocess
import sys
import tempfile

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

ROUNDS, LAUNCHES, HEAD_SIZE = 9, 20, 128
BACK_ENDS = {
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "FlashAttention": SDPBackend.FLASH_ATTENTION,
    "memory-efficient": SDPBackend.EFFICIENT_ATTENTION,
}


def milliseconds(launch):
    """Times a launch as src/main.rs does."""
    times = []
    for _ in range(ROUNDS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        launch()
        start.record()
        for _ in range(LAUNCHES):
            launch()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / LAUNCHES)
    return statistics.median(times)


def main(program, batch=4, heads=16, tokens=4096):
    with tempfile.NamedTemporaryFile() as file:
        said = subprocess.run(
            [program, str(batch * heads), str(tokens), file.name], check=True, stdout=subprocess.PIPE, text=True
        ).stdout
        numbers = torch.frombuffer(bytearray(file.read()), dtype=torch.bfloat16)
    q, k, v, ours = numbers.view(4, batch, heads, tokens, HEAD_SIZE).cuda()
    times = {"Rust": float(said.split()[0])}

    def launch():
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    for name, back_end in BACK_ENDS.items():
        with sdpa_kernel(back_end):
            torch.testing.assert_close(ours, launch(), rtol=1 / 64, atol=0.01)
            times[name] = milliseconds(launch)

    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {batch} x {heads} heads of {tokens} tokens; all agree"
    )
    print("| Kernel | ms | TFLOP/s | Rust's speed over it |\n|---|--:|--:|--:|")
    for name, time in times.items():
        print(
            f"| {name} | {time:.3f} | {2e-9 * batch * heads * tokens**2 * HEAD_SIZE / time:.0f} | {time / times['Rust']:.2f} |"
        )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 5):
        sys.exit(__doc__)
    main(sys.argv[1], *map(int, sys.argv[2:]))
