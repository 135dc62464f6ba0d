"""Asking for memory ahead of its use. On a large network, sweeps would otherwise spend most of their time waiting."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

AHEAD = 16
"""How many operations ahead a sweep asks."""
CACHED_NODES = 30_000
"""The state of more nodes than this no longer fits in a processor's cache. With fewer, asking ahead only costs."""


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """In a kernel: start loading the entry at a flat `position` of a contiguous array. Any position is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, number = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        # To be read, kept in every cache, and data.
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), [address, *map(number, (0, 3, 1))]
        )

    return types.void(array, types.int64), generate
