"""Chosen rows of a sparse product, as a differentiable torch module."""

from typing import Any

import numpy as np
import torch
from numba import get_num_threads, njit, prange
from scipy import sparse
from torch import Tensor, nn

from pricerec_core.training.simd import LANES, filled, load, store
from pricerec_core.training.torch_trainer import to_torch

Csr = tuple[np.ndarray, np.ndarray, np.ndarray]


@njit(cache=True, parallel=True)
def _gather(matrix: Csr, rows: np.ndarray, table: np.ndarray, product: np.ndarray, threads: int) -> None:
    starts, columns, values = matrix
    for thread in prange(threads):
        for n in range(thread, len(rows), threads):
            for column in range(0, table.shape[1], LANES):
                total = filled(0.0)
                for entry in range(starts[rows[n]], starts[rows[n] + 1]):
                    total += values[entry] * load(table, columns[entry], column)
                store(product, n, column, total)


@njit(cache=True, parallel=True)
def _scatter(matrix: Csr, rows: np.ndarray, gradient: np.ndarray, table: np.ndarray, bounds: np.ndarray) -> None:
    """The transposed product. Each thread owns a range of the table's rows, so the sums are deterministic."""
    starts, columns, values = matrix
    for thread in prange(len(bounds) - 1):
        first, last = bounds[thread], bounds[thread + 1]
        table[first:last] = 0
        for n in range(len(rows)):
            for column in range(0, table.shape[1], LANES):
                sent = load(gradient, n, column)
                for entry in range(starts[rows[n]], starts[rows[n] + 1]):
                    target = columns[entry]
                    if first <= target < last:
                        store(table, target, column, load(table, target, column) + values[entry] * sent)


class _RowProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, rows: Tensor, owner: "Propagation") -> Tensor:
        context.rows, context.owner, context.shape = rows.contiguous().numpy(), owner, table.shape
        product = table.new_empty(len(rows), table.shape[1])
        _gather(owner.csr, context.rows, table.detach().contiguous().numpy(), product.numpy(), len(owner.bounds) - 1)
        return product

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        table = gradient.new_empty(context.shape)
        _scatter(context.owner.csr, context.rows, gradient.contiguous().numpy(), table.numpy(), context.owner.bounds)
        return table, None, None


class Propagation(nn.Module):
    """`(matrix @ table)[rows]`. On the CPU, only those rows are computed."""

    matrix: Tensor

    def __init__(self, matrix: sparse.csr_array) -> None:
        super().__init__()
        self.register_buffer("matrix", to_torch(matrix))
        self.csr = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32)
        work = np.cumsum(np.bincount(matrix.indices, minlength=matrix.shape[1]) + 1)
        threads = get_num_threads()
        self.bounds = np.r_[np.searchsorted(work, work[-1] * np.arange(threads) / threads), len(work)]

    def forward(self, table: Tensor, rows: Tensor) -> Tensor:
        if table.is_cpu:
            width = table.shape[1]
            padded = nn.functional.pad(table, (0, -width % LANES)) if width % LANES else table
            return _RowProduct.apply(padded, rows, self)[:, :width]
        return (self.matrix @ table).index_select(0, rows)


def symmetric_normalisation(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Each edge weighted by 1 / sqrt(the product of its ends' degrees)."""
    scale = sparse.diags_array(adjacency.sum(axis=1).clip(min=1) ** -0.5)
    return (scale @ adjacency @ scale).tocsr().sorted_indices()
