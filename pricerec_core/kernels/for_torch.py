"""numba's sparse products and dropout masks, for torch networks on the CPU. models/network.py has the plain forms."""

from typing import Any

import numpy as np
import torch
from numba import get_num_threads
from scipy import sparse
from torch import Tensor

from pricerec_core.kernels.compiler import serial
from pricerec_core.kernels.design import Optimiser
from pricerec_core.kernels.simd import LANES, store
from pricerec_core.kernels.table import Links, Table, dropout_mask, multiply


def _padded(values: Tensor) -> np.ndarray:
    spare = -values.shape[1] % LANES
    padded = torch.nn.functional.pad(values, (0, spare)) if spare else values
    return padded.detach().contiguous().numpy()


def _product(links: Links, table: np.ndarray, rows: np.ndarray, width: int) -> Tensor:
    product = torch.empty(len(rows), table.shape[1])
    multiply(links, table, rows, product.numpy(), get_num_threads())
    return product[:, :width]


class FastNodeVectors:
    """`(matrix @ weight)[rows]`. It computes only those rows, and takes Adam's steps on `weight` itself."""

    def __init__(self, matrix: sparse.csr_array, start: np.ndarray) -> None:
        width = start.shape[1]
        self.table = Table(matrix, width)
        self.table.state.weight[:, :width] = start
        self.weight = torch.from_numpy(self.table.state.weight)[:, :width]

    def __call__(self, rows: Tensor) -> Tensor:
        self.rows = rows.numpy().astype(np.uint32)
        self.output = _product(self.table.links, self.table.state.weight, self.rows, self.weight.shape[1])
        return self.output.requires_grad_()

    def descend(self, optimiser: Optimiser, learning_rate: float) -> None:
        """One step along the gradient that the last output received."""
        assert self.output.grad is not None
        self.table.descend(self.rows, _padded(self.output.grad), optimiser, learning_rate)


class SymmetricProduct(torch.autograd.Function):
    """`matrix @ table` for a symmetric matrix, whose gradient is the same product."""

    @staticmethod
    def forward(context: Any, links: Links, table: Tensor) -> Tensor:
        context.links = links
        return _product(links, _padded(table), np.arange(len(table), dtype=np.uint32), table.shape[1])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, SymmetricProduct.apply(context.links, gradient)


@serial
def _dropout_masks(blocks: int, key: int, rate: float) -> np.ndarray:
    masks = np.empty((blocks, LANES), np.float32)
    for block in range(blocks):
        store(masks, block, 0, dropout_mask(key, block * LANES, rate))
    return masks


def fast_dropout(values: Tensor, rate: float, generator: torch.Generator) -> Tensor:
    key, size = int(torch.randint(2**32, (), generator=generator)), values.numel()
    masks = _dropout_masks(-(-size // LANES), key, float(rate))
    return values * torch.from_numpy(masks.reshape(-1)[:size].reshape(values.shape))
