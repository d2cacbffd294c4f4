"""The largest entries in each row of a sparse product, found without forming the product."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
import torch
from scipy.sparse import csr_array

from prsn.arrays import Floats, Ints


def leaders(
    left: csr_array,
    right: csr_array,
    banned: csr_array,
    k: int,
    seed: int,
    *,
    norms: tuple[Floats, Floats] | None = None,
    penalty: float = 1,
    bonus: Floats | None = None,
) -> tuple[Ints, Floats]:
    """The columns and values of each row's best `k`, from the best down. Both are (rows, k).

    With P = left @ right, whose entries must not be negative, a value is
    P_rc / (norm_r norm_c + penalty) + bonus_c. Zeros of P and `banned` entries take no part, and
    a row that runs out is filled with zeros. Ties fall at random.
    """
    n, width = left.shape[0], right.shape[1]
    shuffled = np.random.default_rng(seed).permutation(width)
    zeros, keys = np.zeros(max(n, width), np.float32), np.zeros((n, min(k, width)), np.int64)
    factors = map(np.float32, (*(norms or (zeros, zeros)), zeros if bonus is None else bonus))
    given = *map(_parts, (left, right, banned)), *factors, np.float32(penalty), shuffled.argsort()

    def run(lane: int) -> None:
        sums, touched = np.zeros(width, np.float32), np.empty(width + 1, np.uint32)
        _fill(lane, lanes, *given, sums, sums.view(np.uint32), touched, keys)  # type: ignore[call-arg]

    with ThreadPoolExecutor(lanes := torch.get_num_threads()) as pool:
        list(pool.map(run, range(lanes)))
    keys = np.sort(keys)[:, ::-1]
    return shuffled[keys & 0xFFFFFFFF], (keys >> 32).astype(np.uint32).view(np.float32)


def _parts(matrix: csr_array) -> tuple[Any, ...]:
    return np.uint64(matrix.indptr), np.uint32(matrix.indices), np.float32(matrix.data)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fill(lane: int, lanes: int, *given: Any) -> None:
    """A key holds a value's bits, which sort as it does, and then its column's lot. Each row of
    `keys` is a heap with its least key first."""
    left, right, banned, ours, theirs, bonus, penalty, lots, sums, bits, touched, keys = given
    k = keys.shape[1]
    for row in range(lane, len(keys), lanes):
        n, heap = 0, keys[row]
        for i in range(left[0][row], left[0][row + 1]):
            middle, factor = left[1][i], left[2][i]
            for j in range(right[0][middle], right[0][middle + 1]):
                touched[n] = column = right[1][j]
                before = sums[column]
                sums[column] += factor * right[2][j]
                n += (before == 0) & (sums[column] > 0)
        for j in range(banned[0][row], banned[0][row + 1]):
            sums[banned[1][j]] = 0
        for column in touched[:n]:
            if sums[column] == 0:
                continue
            sums[column] = sums[column] / (ours[row] * theirs[column] + penalty) + bonus[column]
            key, sums[column] = np.int64(bits[column]) << 32, 0
            if key | 0xFFFFFFFF <= heap[0] or key | lots[column] <= heap[0]:
                continue
            key, place, child = key | lots[column], 0, 1
            while child < k:
                if child + 1 < k and heap[child + 1] < heap[child]:
                    child += 1
                if heap[child] >= key:
                    break
                heap[place], place, child = heap[child], child, 2 * child + 1
            heap[place] = key
