"""A fixed sparse matrix with the two differentiable products that the models need."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import coo_array
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from prsn.arrays import Ints
from prsn.training.dots import MAX_WIDTH, pair_dots


class Sparse(nn.Module):
    """A matrix A with distinct entries, sorted once by row and once by column.

    Keeping both orders makes each backward pass as cheap as its forward pass.
    """

    def __init__(self, matrix: coo_array) -> None:
        super().__init__()
        self.shape = matrix.shape
        self.by_row = _Rows(matrix.row, matrix.col, matrix)
        self.by_column = _Rows(matrix.col, matrix.row, matrix.T)
        self.rows, self.columns = (constant(each, torch.int32) for each in matrix.coords)

    def __matmul__(self, dense: Tensor) -> Tensor:
        """A X: (rows, columns) by (columns, d)."""
        return _Product.apply(self, dense)

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """left[r]·right[c] for each entry (r, c) of A, in the entries' given order."""
        kinds = [(each.shape[1:], each.dtype) for each in (left, right)]
        if (len(left), len(right)) != self.shape or kinds[0] != kinds[1]:
            raise ValueError(f"A {self.shape} matrix cannot pair {left.shape} with {right.shape}.")
        return _Dots.apply(self, left, right)


def constant(array: np.ndarray, dtype: torch.dtype | None = None) -> Tensor:
    """An array that follows its module to a device, and is no part of the module's weights."""
    return nn.Buffer(torch.tensor(array, dtype=dtype), persistent=False)


def xavier(rows: int, columns: int, generator: torch.Generator, gain: float = 1) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_normal_(torch.empty(rows, columns), gain, generator))


class _Rows(nn.Module):
    """The compressed-row form of a matrix."""

    def __init__(self, rows: Ints, columns: Ints, matrix: coo_array) -> None:
        super().__init__()
        order = np.argsort(rows.astype(np.int64) * matrix.shape[1] + columns, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(matrix.shape[0] + 1))
        self.order, self.starts = constant(order), constant(starts, torch.int32)
        self.sorted = bool(np.all(np.diff(order) > 0))
        self.columns = constant(columns[order], torch.int32)
        self.values = constant(matrix.data[order], torch.float32)

    def forward(self, dense: Tensor, entries: Tensor | None = None) -> Tensor:
        """Multiply by `dense`, with `entries` (in their given order) in place of the values."""
        values = self.values if entries is None else entries.detach().contiguous()
        if entries is not None and not self.sorted:
            values = values.index_select(0, self.order)
        # A weighted embedding bag is a sparse product, and faster on a CPU than torch.sparse.
        return embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix.by_row(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return None, ctx.matrix.by_column(gradient)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, left: Tensor, right: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(left, right)
        if left.is_cpu and 0 < left.shape[1] <= MAX_WIDTH:
            return pair_dots(left, right, matrix.rows, matrix.columns)
        return (left.index_select(0, matrix.rows) * right.index_select(0, matrix.columns)).sum(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        left, right = ctx.saved_tensors
        return None, ctx.matrix.by_row(right, gradient), ctx.matrix.by_column(left, gradient)
