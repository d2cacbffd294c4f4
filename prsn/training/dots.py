"""Dot products of many pairs of vectors on a CPU, several times faster than torch makes them.

The loop is compiled for one width, so that it needs no inner loop. The width arrives as the length
of a tuple, which numba knows when it compiles.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from torch import Tensor

MAX_WIDTH = 256
FAST = ["reassoc", "contract"]
native: Any = intrinsic


def pair_dots(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """left[r]·right[c] for each r in `rows` and c in `columns`, whose bounds nothing checks."""
    out = left.new_empty(len(rows))
    arrays = (each.detach().contiguous().numpy() for each in (left, right, rows, columns, out))
    _fill(*arrays, (0,) * left.shape[1])  # type: ignore[call-arg]
    return out


@numba.njit(cache=True, nogil=True)
def _fill(left: Any, right: Any, rows: Any, columns: Any, out: Any, width: Any) -> None:
    for j in range(np.uint64(len(out))):
        out[j] = _dot(left, np.intp(rows[j]), right, np.intp(columns[j]), width)


@native
def _dot(_: Any, a: Any, r: Any, b: Any, c: Any, width: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = next(n for n in (8, 4, 2, 1) if len(width) % n == 0)
        number = context.get_value_type(a.dtype)
        group = ir.VectorType(number, lanes)

        def load(k: int, first: int) -> Any:
            data = context.make_array(signature.args[k])(context, builder, values[k]).data
            row = values[k + 1]
            at = builder.add(builder.mul(row, row.type(len(width))), row.type(first))
            address = builder.bitcast(builder.gep(data, [at]), group.as_pointer())
            return builder.load(address, align=4)

        sums = group([-0.0] * lanes)
        for first in range(0, len(width), lanes):
            product = builder.fmul(load(0, first), load(2, first), flags=FAST)
            sums = builder.fadd(sums, product, flags=FAST)
        name = f"llvm.vector.reduce.fadd.v{lanes}f{a.dtype.bitwidth}"
        total = builder.module.declare_intrinsic(
            name, fnty=ir.FunctionType(number, [number, group])
        )
        return builder.call(total, [number(-0.0), sums], fastmath=FAST)

    return a.dtype(a, r, b, c, width), build
