"""SIMD: sixteen float32 lanes as one numba value. LLVM lowers it to AVX-512, AVX2, SSE or NEON.

Left alone, numba vectorizes loops as short as a factor vector badly. Offsets count elements from the start of
a C-contiguous array, whatever its shape, and are not checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from factorscope.kernels.arrays import Array, Floats
from factorscope.kernels.jit import FAST

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    """The numba type of such a value."""


lanes = Lanes("float32x16")
register_model(Lanes)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _VECTOR))


def _operation(in_numpy: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Define an LLVM intrinsic. `in_numpy` does the same, and takes its place under NUMBA_DISABLE_JIT=1."""
    return lambda definition: in_numpy if config.DISABLE_JIT else intrinsic(definition)


def _window(array: Floats, offset: int) -> Floats:
    return array.reshape(-1)[int(offset) : int(offset) + LANES]


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, args: list[Any], **flags: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


@_operation(lambda array, offset: _window(array, offset).copy())
def load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return lanes(array, types.intp), emit


@_operation(lambda array, offset, value: np.copyto(_window(array, offset), value))
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, lanes), emit


@_operation(lambda array, offset: None)
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to load one cache line."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        line = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [line, _INT32(0), _INT32(3), _INT32(1)])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


@_operation(lambda scalar: np.full(LANES, scalar, np.float32))
def splat(_: Any, scalar: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), args[0], _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)([0] * LANES))

    return lanes(types.float32), emit


@_operation(np.add)
def add(_: Any, a: Any, b: Any) -> Any:
    return lanes(lanes, lanes), lambda _c, builder, _s, args: builder.fadd(*args)


@_operation(np.multiply)
def mul(_: Any, a: Any, b: Any) -> Any:
    return lanes(lanes, lanes), lambda _c, builder, _s, args: builder.fmul(*args, flags=FAST)


@_operation(lambda a, b, c: a * b + c)
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, list(args))

    return lanes(lanes, lanes, lanes), emit


@_operation(np.sum)
def total(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = [ir.FloatType()(-0.0), args[0]]
        return _call(builder, f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType(), terms, fastmath=FAST)

    return types.float32(lanes), emit


@_operation(lambda a, b: (a >= b).any())
def any_at_least(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *args), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(lanes, lanes), emit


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
