"""SIMD: sixteen float32 lanes as one numba value. LLVM lowers it to AVX-512, AVX2, SSE or NEON.

Left alone, numba vectorizes loops as short as a factor vector badly. Offsets count elements from the start of
a C-contiguous array, whatever its shape, and are not checked.

Here each operation is written in numpy, as it runs under NUMBA_DISABLE_JIT=1. `intrinsics` has its machine code.
"""

from typing import Any

import numpy as np

from factorscope.kernels.arrays import Array, Floats

LANES = 16


def load(array: Floats, offset: Any) -> Floats:
    return _window(array, offset).copy()


def store(array: Floats, offset: Any, value: Floats) -> None:
    _window(array, offset)[:] = value


def prefetch(array: Array, offset: Any) -> None:
    """Start to load one cache line."""


def splat(scalar: Any) -> Floats:
    return np.full(LANES, scalar, np.float32)


def add(a: Floats, b: Floats) -> Floats:
    return a + b


def mul(a: Floats, b: Floats) -> Floats:
    return a * b


def fma(a: Floats, b: Floats, c: Floats) -> Floats:
    return a * b + c


def total(value: Floats) -> Any:
    return value.sum()


def any_at_least(a: Floats, b: Floats) -> bool:
    return bool((a >= b).any())


def _window(array: Floats, offset: Any) -> Floats:
    return array.reshape(-1)[int(offset) : int(offset) + LANES]


def aligned_zeros(rows: int, columns: int) -> Floats:
    """A matrix of zeros whose rows start on a cache line and are padded to a multiple of `LANES` columns."""
    width = -(-columns // LANES) * LANES
    buffer = np.zeros(rows * width + LANES, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + rows * width].reshape(rows, width)


def padded(values: Array) -> Floats:
    """A copy of a matrix in the layout of `aligned_zeros`."""
    copy = aligned_zeros(*values.shape)
    copy[:, : values.shape[1]] = values
    return copy
