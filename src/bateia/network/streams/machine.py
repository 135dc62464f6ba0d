"""Processor instructions that Numba has no word for. LLVM has them on every platform. For use in kernels only."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

VECTOR_BYTES = 64

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, VECTOR_BYTES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """The address of `array[index]`, which are the first two arguments, without a check of any kind."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointee.as_pointer())


def _word_at(typing: Any, array: Any, index: Any) -> Any:
    """The eight bytes from `array[index]` on, the first of them lowest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _WORD), align=1)

    return types.uint64(array, types.int64), emit


def _comparing(operator: str) -> Callable[..., Any]:
    def compare(typing: Any, array: Any, index: Any, byte: Any) -> Any:
        """A bit for each of the 64 bytes from `array[index]` on. Bytes past ASCII count as negative."""

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            block = builder.load(_address(context, builder, signature, arguments, _VECTOR), align=1)
            one = builder.insert_element(_VECTOR(None), arguments[2], _INT(0))
            everywhere = builder.shuffle_vector(one, one, ir.VectorType(_INT, VECTOR_BYTES)(None))
            return builder.bitcast(builder.icmp_signed(operator, block, everywhere), _WORD)

        return types.int64(array, types.int64, types.uint8), emit

    return compare


def _bit_count(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


word_at, bit_count = intrinsic(_word_at), intrinsic(_bit_count)
bytes_equal, bytes_below = intrinsic(_comparing("==")), intrinsic(_comparing("<"))
