"""Lays a `Design` out in memory for the numba kernel, and drives it."""

import numba
import numpy as np
from scipy import sparse

from pricerec_core.training import kernel
from pricerec_core.training.design import Design, Nodes, Optimiser, Parameters
from pricerec_core.training.simd import LANES

# Below this much work a thread, starting threads costs more than it saves.
_WORK_PER_THREAD = 20_000


def _table(rows: int, columns: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    memory = np.zeros(rows * columns + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + rows * columns].reshape(rows, columns)


class NumbaTrainer:
    def __init__(
        self,
        design: Design,
        nodes: Nodes,
        start: Parameters,
        optimiser: Optimiser,
        dropout: float,
        rng: np.random.Generator,
    ) -> None:
        self.design, self.nodes, self.optimiser, self.rng = design, nodes, optimiser, rng
        self.steps = 0
        # Padding columns start at zero, get no gradient and so stay zero.
        width = -(-design.width // LANES) * LANES
        self.adjacency = nodes.mean_adjacency() if design.convolve else sparse.eye_array(nodes.count).tocsr()
        starts, neighbours = self.adjacency.indptr.astype(np.int32), self.adjacency.indices.astype(np.uint32)
        term_weights = _table(len(design.terms), width)
        for row, term in zip(term_weights, design.terms, strict=True):
            row[: design.width][term.columns] = term.weight
        term_fields = np.array([[design.fields.index(name) for name in term[:2]] for term in design.terms])
        self.network = kernel.Network(
            starts, neighbours, nodes.of_item, term_fields, term_weights, design.convolve, design.linear, float(dropout)
        )  # fmt: skip

        extra_rows = 1 + design.linear * -(-nodes.count // width)
        tables = [_table(nodes.count + extra_rows, width) for _ in range(3)]
        self.state = kernel.State(*tables, _table(extra_rows, width))  # type: ignore[call-arg]
        for target, values in zip(self.unpack(self.state.weight), start, strict=True):
            target[:] = values

        batch, fields = optimiser.batch_size, len(design.fields)
        slots = min(nodes.count, 2 * batch * fields)
        self.scratch = kernel.Scratch(
            slot_of_node=np.full(nodes.count, -1, np.int32),
            node_of_slot=np.zeros(slots, np.uint32),
            work_before_slot=np.zeros(slots + 1, np.int64),
            slots=np.zeros((batch, 2, fields), np.uint32),
            output=_table(slots, width),
            slope=_table(slots, width),
            gradient=_table(slots, width),
            pull=np.zeros(batch, np.float32),
            loss=np.zeros(batch),
            inbox=np.zeros(len(neighbours), np.uint32),
            inbox_size=np.zeros(nodes.count, np.int32),
        )
        self.row_bounds = self._share_rows()

    def _share_rows(self) -> np.ndarray:
        """Row ranges of equal expected work: Adam's, plus a gradient from each neighbour in the batch."""
        bought, batch = self.nodes.bought, self.optimiser.batch_size
        draws = np.full(self.nodes.count, np.inf)
        draws[: sum(bought.shape)] = np.r_[bought.sum(1), bought.sum(0) + bought.nnz / bought.shape[1]]
        in_batch = 1 - np.exp(-draws * batch / bought.nnz)
        work = np.cumsum(kernel.ROW_COST + self.adjacency.astype(bool) @ in_batch)
        threads = int(np.clip(work[-1] // _WORK_PER_THREAD, 1, numba.get_num_threads()))
        return np.r_[np.searchsorted(work, work[-1] * np.arange(threads) / threads), self.nodes.count]

    def unpack(self, table: np.ndarray) -> Parameters:
        count, width = self.nodes.count, self.design.width
        linear = table[count + 1 :].reshape(-1)[:count] if self.design.linear else np.zeros(count, np.float32)
        return Parameters(table[:count, :width], table[count, :width], linear)

    def step(self, triples: np.ndarray, learning_rate: float) -> float:
        self.steps += 1
        _, decay, (beta1, beta2), epsilon = self.optimiser
        correction = (1 - beta2**self.steps) ** 0.5
        rate = learning_rate * correction / (1 - beta1**self.steps)
        adam = (rate, epsilon * correction, float(beta1), float(beta2), float(decay))
        key = int(self.rng.integers(2**32))
        kernel.step(self.network, self.state, self.scratch, triples, self.row_bounds, key, adam)
        return self.scratch.loss[: len(triples)].mean()

    def outputs(self) -> tuple[np.ndarray, ...]:
        """Every node's vector, without dropout, and its linear weight."""
        weight, bias, linear = self.unpack(self.state.weight)
        return np.tanh(self.adjacency @ weight + bias) if self.design.convolve else weight.copy(), linear.copy()
