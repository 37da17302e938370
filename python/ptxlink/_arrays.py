"""Arrays on the GPU, as the parameters of a Rust kernel."""

import math
from typing import Any, Protocol

import numpy as np

# No reference may be null, even to nothing. This is aligned for any element.
_NOWHERE = 1 << 12


class DeviceArray(Protocol):
    """An array on the GPU, such as PyTorch's, CuPy's or Numba's."""

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...


def as_slice(array: DeviceArray, *, group: int = 1) -> np.void:
    """Return the argument for a `&[T]` or an `Out<T>`, which CuPy passes by value.

    `group` is the number of the array's items in each `T`, such as 4 for an `F32x4`. Keep the array until the kernel ends.
    """
    address, shape = _describe(array)
    return _argument(address=address, length=_divide(math.prod(shape), group))


def as_matrix(array: DeviceArray, *, group: int = 1) -> np.void:
    """Return the argument for an `Out<T, Rows>` or an `Out<T, Tiles>`, from an array of two dimensions."""
    address, shape = _describe(array)
    if len(shape) != 2:
        raise ValueError(f"a matrix has two dimensions, and this array's shape is {shape}")
    return _argument(address=address, columns=_divide(shape[1], group), rows=shape[0])


def _describe(array: DeviceArray) -> tuple[int, tuple[int, ...]]:
    try:
        interface = array.__cuda_array_interface__
    except AttributeError as error:
        raise TypeError(f"this {type(array).__name__} is not an array on the GPU: copy it there first") from error
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if 0 in shape:
        return _NOWHERE, shape
    if strides is not None:
        item = np.dtype(interface["typestr"]).itemsize
        if any(shape[i] > 1 and strides[i] != item * math.prod(shape[i + 1 :]) for i in range(len(shape))):
            raise ValueError("the array's items are not side by side, row after row: make a contiguous copy")
    return interface["data"][0], shape


def _divide(items: int, group: int) -> int:
    if group < 1 or items % group != 0:
        raise ValueError(f"{items} items are no whole number of groups of {group}")
    return items // group


def _argument(**words: int) -> np.void:
    record: np.void = np.array([tuple(words.values())], dtype=[(name, np.uint64) for name in words])[0]
    return record
