"""Compares the extension with PyTorch's own function."""

import torch

import softsign  # isort: skip  # after torch, whose libraries it needs

values: torch.Tensor = torch.linspace(-8, 8, 100_000, device="cuda")
torch.testing.assert_close(softsign.apply(values), torch.nn.functional.softsign(values))
print("the extension agrees with torch.nn.functional.softsign")
