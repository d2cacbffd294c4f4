"""The innermost steps of the sampler, which alone differ between devices.

A formula loops ``for j in every(n)``. On the CPU, numba compiles that as a loop over rows. On a GPU
it runs as written, once, with j standing for all rows of torch tensors. Each step below is written
for tensors, and is followed by what numba compiles in its place.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload

type Array = Any  #: a NumPy array on the CPU, and a torch tensor on a GPU
type Step = Callable[..., Any]

# Formulas allocate nothing, so they can do without the counting of references, which stops SIMD.
OPTIONS: dict[str, Any] = dict(fastmath=True, error_model="numpy", _nrt=False)
# numba widens a float32 that meets a plain number.
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
WIDTH = 8  # the columns of x and y come in groups of this many, one for each SIMD lane
AHEAD = np.uint64(24)  # rows
SERIES = tuple(np.cumprod([1, *(1 / (64 * k) for k in range(1, 7))]).astype(np.float32))


native: Any = intrinsic


def compiled(results: int) -> Callable[[Step], Step]:
    """Compile a formula for the CPU. If its first argument is a tensor, it runs as written.

    Callers leave out the last argument, a tuple of so many `results`, which they get back. These
    start at zero, and are as long as the second argument.
    """

    def compile(formula: Step) -> Step:
        fast = numba.njit(cache=True, nogil=True, **OPTIONS)(formula)

        @wraps(formula)
        def run(x: Array, rows: Array, *rest: Any) -> tuple[Array, ...]:
            shape, cpu = (results, len(rows)), isinstance(x, np.ndarray)
            out = tuple(np.zeros(shape, x.dtype) if cpu else x.new_zeros(shape))
            (fast if cpu else formula)(x, rows, *rest, out)
            return out

        return run

    return compile


def on_cpu(step: Step) -> Step:
    options: Any = OPTIONS | {"forceinline": True}
    return lambda twin: overload(step, options, strict=False)(lambda *_: twin)


def every(n: int) -> Any:
    return [slice(None)]


def total(values: Array) -> Array:
    return values.sum()


def exp(x: Array) -> Array:
    return x.clip(-30, 30).exp()


on_cpu(every)(lambda n: range(np.uint64(n)))
on_cpu(total)(lambda values: values)


@on_cpu(exp)
def _exp(x: Array) -> Array:
    """A series for the 64th root, squared six times. Unlike a call, it compiles to SIMD."""
    x, (a, b, c, d, e, f, g) = min(max(x, np.float32(-30)), np.float32(30)), SERIES
    root = a + x * (b + x * (c + x * (d + x * (e + x * (f + x * g)))))
    for _ in range(6):
        root *= root
    return root


def add_at(totals: Array, places: Array, values: Array) -> None:
    totals.index_add_(0, places, values)


@on_cpu(add_at)
def _add_at(totals: Array, place: int, value: float) -> None:
    totals[place] += value


def score(x: Array, y: Array, users: Array, items: Array) -> Array:
    """x[u, :-1]·y[i, :-1] + y[i, -1]."""
    x, y = x.index_select(0, users), y.index_select(0, items)
    return (x[:, :-1] * y[:, :-1]).sum(1) + y[:, -1]


@on_cpu(score)
def _score(x: Array, y: Array, user: int, item: int) -> float:
    last = x.shape[1] - WIDTH
    result = _dot(x, user, y, item, last, ONE)
    for k in range(0, last, WIDTH):
        result += _dot(x, user, y, item, k, x[user, k + WIDTH - 1])
    return result


def pull(d_x: Array, users: Array, slope: Array, y: Array, items: Array, last: Array) -> None:
    """d_x[u, :-1] += slope × y[i, :-1], and d_x[u, -1] += last."""
    added = slope[:, None] * y.index_select(0, items)
    added[:, -1] = last
    d_x.index_add_(0, users, added)


@on_cpu(pull)
def _pull(d_x: Array, user: int, slope: float, y: Array, item: int, last: float) -> None:
    end = y.shape[1] - WIDTH
    _add(d_x, user, y, item, end, slope, last)
    for k in range(0, end, WIDTH):
        _add(d_x, user, y, item, k, slope, slope * y[item, k + WIDTH - 1])


def expect(x: Array, users: Array, j: Any) -> None:
    """A hint that the rows of x for the users after the j-th will soon be wanted."""


@on_cpu(expect)
def _expect(x: Array, users: Array, j: int) -> None:
    _prefetch(x, users[min(j + AHEAD, np.uint64(len(users) - 1))])


@native
def _prefetch(_: Any, a: Any, u: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args, values, ir.IntType(64)(0))
        address = builder.bitcast(address, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[ir.IntType(32)] * 3])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(fetch, [address, _lane(0), _lane(3), _lane(1)])  # read, keep, data

    return numba.void(a, u), build


# numba leaves a loop of eight numbers unvectorised, which takes about twice as long as these two.
def _groups(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Any, Any, Any]:
    """The address of a[row, k : k + 8], that group, and b[row, k : k + 8]."""
    found = [_address(context, builder, kinds[at:], values[at:], values[4]) for at in (0, 2)]
    return found[0], *(builder.load(each, align=4) for each in found)


def _address(context: Any, builder: Any, kinds: Any, values: Any, k: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    row = context.cast(builder, values[1], kinds[1], numba.intp)
    first = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), k)
    group = ir.VectorType(context.get_value_type(kinds[0].dtype), WIDTH)
    return builder.bitcast(builder.gep(array.data, [first]), group.as_pointer())


@native
def _dot(_: Any, a: Any, u: Any, b: Any, i: Any, k: Any, last: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, left, right = _groups(context, builder, signature.args, values)
        sums = builder.fmul(builder.insert_element(left, values[5], _lane(WIDTH - 1)), right)
        for step in (4, 2, 1):
            lanes = ir.VectorType(ir.IntType(32), WIDTH)([n ^ step for n in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, lanes))
        return builder.extract_element(sums, _lane(0))

    return a.dtype(a, u, b, i, numba.intp, a.dtype), build


@native
def _add(_: Any, a: Any, u: Any, b: Any, i: Any, k: Any, slope: Any, last: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, left, right = _groups(context, builder, signature.args, values)
        slopes = right
        for n in range(WIDTH):
            slopes = builder.insert_element(slopes, values[5], _lane(n))
        added = builder.insert_element(builder.fmul(slopes, right), values[6], _lane(WIDTH - 1))
        builder.store(builder.fadd(left, added), address, align=4)

    return numba.void(a, u, b, i, numba.intp, a.dtype, a.dtype), build


def _lane(n: int) -> Any:
    return ir.IntType(32)(n)
