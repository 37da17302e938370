import struct
from types import SimpleNamespace

import numpy as np
import ptxlink
import pytest


def on_gpu(array):
    """NumPy's interface has the fields that CUDA's took over."""
    return SimpleNamespace(__cuda_array_interface__=array.__array_interface__)


def test_a_slice_is_an_address_and_a_length():
    array = np.zeros((3, 8), np.float32)
    assert ptxlink.as_slice(on_gpu(array)).tobytes() == struct.pack("QQ", array.ctypes.data, 24)
    assert ptxlink.as_slice(on_gpu(array[1:]), group=4).tobytes() == struct.pack("QQ", array.ctypes.data + 32, 4)


def test_a_matrix_is_an_address_columns_and_rows():
    array = np.zeros((3, 8), np.float32)
    assert ptxlink.as_matrix(on_gpu(array)).tobytes() == struct.pack("QQQ", array.ctypes.data, 8, 3)


def test_an_empty_slice_is_not_null():
    empty = SimpleNamespace(__cuda_array_interface__={"shape": (0,), "typestr": "<f4", "data": (0, False)})
    address, length = ptxlink.as_slice(empty).item()
    assert address != 0 and address % 1024 == 0 and length == 0


def test_strides_may_be_given_if_they_leave_no_gaps():
    interface = {"shape": (2, 1, 3), "strides": (12, 999, 4), "typestr": "<f4", "data": (64, False)}
    assert ptxlink.as_slice(SimpleNamespace(__cuda_array_interface__=interface)).item() == (64, 6)


@pytest.mark.parametrize("view", [lambda a: a.T, lambda a: a[:, ::2], lambda a: a[::-1], lambda a: a[:, :4]])
def test_refuses_what_is_not_contiguous(view):
    with pytest.raises(ValueError, match="contiguous copy"):
        ptxlink.as_slice(on_gpu(view(np.zeros((3, 8)))))


def test_refuses_other_mistakes():
    with pytest.raises(TypeError, match="this ndarray is not an array on the GPU"):
        ptxlink.as_slice(np.zeros(3))
    with pytest.raises(ValueError, match="no whole number of groups of 2"):
        ptxlink.as_slice(on_gpu(np.zeros(3)), group=2)
    with pytest.raises(ValueError, match="two dimensions"):
        ptxlink.as_matrix(on_gpu(np.zeros(3)))
