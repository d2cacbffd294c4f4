"""The compiled passes over a log's rows that the sampler repeats."""

import numba
import numpy as np

from prsn.arrays import Floats, Ints


@numba.njit(cache=True, nogil=True, fastmath=True)
def scores(x: Floats, y: Floats, users: Ints, items: Ints) -> Floats:
    """x_0u + y_0i + Σ_k x_ku y_ki for each row (u, i)."""
    f = np.empty(len(users), x.dtype)
    for row in range(len(f)):
        f[row] = x[0, users[row]] + y[0, items[row]]
    for k in range(1, len(x)):
        for row in range(len(f)):
            f[row] += x[k, users[row]] * y[k, items[row]]
    return f


@numba.njit(cache=True, nogil=True, fastmath=True)
def score_gradients(
    x: Floats, y: Floats, users: Ints, items: Ints, d_f: Floats
) -> tuple[Floats, Floats]:
    """The gradients of ``d_f @ scores(x, y, users, items)`` in x and in y."""
    d_x, d_y = np.zeros_like(x), np.zeros_like(y)
    for row in range(len(d_f)):
        d_x[0, users[row]] += d_f[row]
        d_y[0, items[row]] += d_f[row]
    for k in range(1, len(x)):
        for row in range(len(d_f)):
            u, i, d = users[row], items[row], d_f[row]
            d_x[k, u] += d * y[k, i]
            d_y[k, i] += d * x[k, u]
    return d_x, d_y


@numba.njit(cache=True, nogil=True)
def send(values: Floats, senders: Ints, receivers: Ints, n: int) -> Floats:
    """For each row, the sum of the values of the rows that send to it."""
    total = np.zeros(n, values.dtype)
    for j in range(len(senders)):
        total[receivers[j]] += values[senders[j]]
    return total
