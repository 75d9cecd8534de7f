"""Sparse products as torch modules. Each is plain torch until `accelerate` hands its work to numba."""

from typing import Any

import numpy as np
import torch
from numba import get_num_threads
from scipy import sparse
from torch import Tensor, nn

from pricerec_core.training.design import Optimiser
from pricerec_core.training.simd import LANES
from pricerec_core.training.table import Links, Table, multiply
from pricerec_core.training.torch_trainer import Accelerated, to_torch


def _padded(values: Tensor) -> np.ndarray:
    spare = -values.shape[1] % LANES
    return (nn.functional.pad(values, (0, spare)) if spare else values).detach().contiguous().numpy()


def _product(links: Links, table: np.ndarray, rows: np.ndarray, width: int) -> Tensor:
    product = torch.empty(len(rows), table.shape[1])
    multiply(links, table, rows, product.numpy(), get_num_threads())
    return product[:, :width]


class NodeVectors(Accelerated):
    """`(matrix @ weight)[rows]`, for distinct rows and a learned weight. A training step calls it once."""

    matrix: Tensor
    table: Table | None = None

    def __init__(self, matrix: sparse.csr_array, weight: nn.Parameter) -> None:
        super().__init__()
        self.source, self.weight = matrix, weight
        self.register_buffer("matrix", to_torch(matrix))

    def accelerate(self, optimiser: Optimiser) -> None:
        width = self.weight.shape[1]
        self.table = Table(self.source, width, optimiser)
        shared = torch.from_numpy(self.table.state.weight)[:, :width].copy_(self.weight.detach())
        self.weight = nn.Parameter(shared, requires_grad=False)

    def forward(self, rows: Tensor) -> Tensor:
        if self.table is None:
            return (self.matrix @ self.weight).index_select(0, rows)
        self.rows = rows.numpy().astype(np.uint32)
        self.output = _product(self.table.links, self.table.state.weight, self.rows, self.weight.shape[1])
        return self.output.requires_grad_()

    def descend(self, learning_rate: float) -> None:
        assert self.table is not None and self.output.grad is not None
        self.table.descend(self.rows, _padded(self.output.grad), learning_rate)


class _SymmetricProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, links: Links) -> Tensor:
        context.links = links
        return _product(links, _padded(table), np.arange(len(table), dtype=np.uint32), table.shape[1])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _SymmetricProduct.apply(gradient, context.links), None


class Propagation(Accelerated):
    """`matrix @ table`, for a symmetric matrix."""

    matrix: Tensor
    links: Links | None = None

    def __init__(self, matrix: sparse.csr_array) -> None:
        super().__init__()
        self.source = matrix
        self.register_buffer("matrix", to_torch(matrix))

    def accelerate(self, optimiser: Optimiser) -> None:
        self.links = Links.of(self.source)

    def forward(self, table: Tensor) -> Tensor:
        return self.matrix @ table if self.links is None else _SymmetricProduct.apply(table, self.links)
