"""Lays a `Design` out in memory for the numba kernel, and drives it."""

import numpy as np

from pricerec_core.data.graph import Nodes
from pricerec_core.kernels import bpr_step
from pricerec_core.kernels.design import Design, Optimiser, Parameters
from pricerec_core.kernels.table import Table, aligned_zeros


class DesignTrainer:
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
        term_weights = aligned_zeros(len(design.terms), design.width)
        for row, term in zip(term_weights, design.terms, strict=True):
            row[: design.width][term.columns] = term.weight
        term_fields = np.array([[design.fields.index(name) for name in term[:2]] for term in design.terms])

        width = term_weights.shape[1]
        extra_rows = 1 + bool(design.linear) * -(-nodes.count // width)
        self.adjacency = nodes.mean_adjacency() if design.convolve else nodes.identity()
        # The kernel takes each row's mean itself, which spares it a product for each neighbour.
        self.table = Table(self.adjacency.sign(), width, extra_rows)
        for target, values in zip(self.unpack(self.table.state.weight), start, strict=True):
            target[:] = values
        self.network = bpr_step.Network(
            nodes.of_item, term_fields, term_weights, design.convolve, float(design.linear), float(dropout)
        )

        batch, fields = optimiser.batch_size, len(design.fields)
        slots = min(nodes.count, 2 * batch * fields)
        self.scratch = bpr_step.Scratch(
            slot_of_node=np.full(nodes.count, -1, np.int32),
            node_of_slot=np.zeros(slots, np.uint32),
            slots=np.zeros((batch, 2, fields), np.uint32),
            output=aligned_zeros(slots, width),
            slope=aligned_zeros(slots, width),
            gradient=aligned_zeros(slots, width),
            pull=np.zeros(batch, np.float32),
            loss=np.zeros(batch),
            extra_gradient=aligned_zeros(extra_rows, width),
        )

    def unpack(self, table: np.ndarray) -> Parameters:
        count, width = self.nodes.count, self.design.width
        linear = table[count + 1 :].reshape(-1)[:count] if self.design.linear else np.zeros(count, np.float32)
        return Parameters(table[:count, :width], table[count, :width], linear)

    def step(self, triples: np.ndarray, learning_rate: float) -> float:
        table, key = self.table, int(self.rng.integers(2**32))
        if not len(table.bounds):
            table.share_rows(np.union1d(triples[:, 0], self.nodes.of_item[triples[:, 1:]]))
        adam = table.next_step(self.optimiser, learning_rate)
        bpr_step.step(self.network, table.links, table.state, self.scratch, triples, table.bounds, key, adam)
        return self.scratch.loss[: len(triples)].sum() / len(triples)

    def outputs(self) -> tuple[np.ndarray, ...]:
        """Every node's vector, without dropout, and its linear weight."""
        weight, bias, linear = self.unpack(self.table.state.weight)
        return np.tanh(self.adjacency @ weight + bias) if self.design.convolve else weight.copy(), linear.copy()
