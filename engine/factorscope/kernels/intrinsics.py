"""The operations of `simd` as LLVM instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from factorscope.kernels import simd

type Emitter = Callable[[Any, Any, Any, Any], Any]  # numba's (context, builder, signature, arguments)

FAST = ("reassoc", "contract", "nsz")  # not "nnan" or "ninf": divergence has to stay visible

_VECTOR = ir.VectorType(ir.FloatType(), simd.LANES)
_INT32 = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    """The numba type of a vector of float32 lanes."""


lanes = Lanes("float32x16")
register_model(Lanes)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _VECTOR))


def _implements(operation: Callable[..., Any], signature: Callable[..., Any]) -> Callable[[Emitter], Any]:
    """`signature` takes the types of the arguments, and gives the ones to cast them to and that of the result."""
    type_callable(operation)(lambda _: signature)
    return lower_builtin(operation, types.VarArg(types.Any))  # type: ignore[no-any-return]


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, result: Any, args: list[Any], **flags: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **flags)


@_implements(simd.load, lambda array, offset: lanes(array, types.intp))
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=4)


@_implements(simd.store, lambda array, offset, value: types.void(array, types.intp, lanes))
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _address(context, builder, signature, args), align=4)
    return context.get_dummy_value()


@_implements(simd.prefetch, lambda array, offset: types.void(array, types.intp))
def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    line = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), [line, _INT32(0), _INT32(3), _INT32(1)])
    return context.get_dummy_value()


@_implements(simd.splat, lambda scalar: lanes(types.float32))
def _splat(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), args[0], _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, simd.LANES)([0] * simd.LANES))


@_implements(simd.add, lambda a, b: lanes(lanes, lanes))
def _add(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    return builder.fadd(*args)


@_implements(simd.mul, lambda a, b: lanes(lanes, lanes))
def _mul(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    return builder.fmul(*args, flags=FAST)


@_implements(simd.fma, lambda a, b, c: lanes(lanes, lanes, lanes))
def _fma(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{simd.LANES}f32", _VECTOR, list(args))


@_implements(simd.total, lambda value: types.float32(lanes))
def _total(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    terms = [ir.FloatType()(-0.0), args[0]]
    return _call(builder, f"llvm.vector.reduce.fadd.v{simd.LANES}f32", ir.FloatType(), terms, fastmath=FAST)


@_implements(simd.any_at_least, lambda a, b: types.boolean(lanes, lanes))
def _any_at_least(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">=", *args), ir.IntType(simd.LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))
