"""One BPR training step of any `Design`, in numba.

A one-layer encoder needs only the batch's nodes, so only those are encoded. Adam still moves every
weight at every step. In each phase a thread writes only rows that it owns, and adds in batch order,
so the result is the same for any number of threads.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange

from pricerec_core.training.simd import LANES, filled, load, magnitude, sqrt, store, total, uniform, where_less

inlined = njit(inline="always", error_model="numpy")
serial = njit(cache=True, error_model="numpy")
# Encoding a node costs about as much as reading this many neighbours, and updating a row this many.
_NODE_COST, ROW_COST = 16, 8


class Network(NamedTuple):
    starts: np.ndarray  # the adjacency matrix, as CSR; it is symmetric and has self-loops
    neighbours: np.ndarray
    item_nodes: np.ndarray
    term_fields: np.ndarray
    term_weights: np.ndarray  # a row a term, zero outside the term's columns
    convolve: bool
    linear: bool
    dropout: float


class State(NamedTuple):
    """Tables with a row a node, then the bias row, then the linear weights packed into rows."""

    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    extra_gradient: np.ndarray  # of the rows after the nodes'


class Scratch(NamedTuple):
    """Working memory. A slot is a position in the list of the batch's distinct nodes."""

    slot_of_node: np.ndarray
    node_of_slot: np.ndarray
    work_before_slot: np.ndarray
    slots: np.ndarray  # by triple, side (bought, other) and field
    output: np.ndarray
    slope: np.ndarray  # of the output, by the input of the activation
    gradient: np.ndarray
    pull: np.ndarray  # by triple: minus the derivative of the loss by the score gap
    loss: np.ndarray
    inbox: np.ndarray  # laid out like `neighbours`: the slots that send each row a gradient
    inbox_size: np.ndarray


@inlined
def tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut where its error falls below 1e-6 on the clamped range."""
    x = where_less(8.0, x, 8.0, where_less(x, -8.0, -8.0, x))
    square = x * x
    numerator, denominator = filled(1.0), filled(23.0)
    for odd in range(21, 0, -2):
        numerator, denominator = denominator, odd * denominator + square * numerator
    return x * numerator / denominator


@inlined
def _flush(block: Any, floor: float) -> Any:
    """Decaying values would end as denormal floats, which many CPUs process very slowly."""
    return where_less(magnitude(block), floor, 0.0, block)


@serial
def _assign_slots(network: Network, scratch: Scratch, triples: np.ndarray) -> int:
    slot_of_node, node_of_slot, work = scratch.slot_of_node, scratch.node_of_slot, scratch.work_before_slot
    count = 0
    for field in range(scratch.slots.shape[2]):
        for triple in range(len(triples)):
            for side in range(2):
                item = triples[triple, 1 + side]
                node = triples[triple, 0] if field == 0 else network.item_nodes[item, field - 1]
                if slot_of_node[node] < 0:
                    slot_of_node[node], node_of_slot[count] = count, node
                    work[count + 1] = work[count] + network.starts[node + 1] - network.starts[node] + _NODE_COST
                    count += 1
                scratch.slots[triple, side, field] = slot_of_node[node]
    for slot in range(count):
        slot_of_node[node_of_slot[slot]] = -1
    return count


@serial
def _encode(network: Network, weight: np.ndarray, scratch: Scratch, first: int, last: int, key: int) -> None:
    starts, neighbours, bias_row = network.starts, network.neighbours, len(network.starts) - 1
    for slot in range(first, last):
        node = scratch.node_of_slot[slot]
        for column in range(0, weight.shape[1], LANES):
            output, slope = filled(0.0), filled(1.0)
            for edge in range(np.uint32(starts[node]), np.uint32(starts[node + 1])):
                output += load(weight, neighbours[edge], column)
            if network.convolve:
                output = tanh(output * (1 / (starts[node + 1] - starts[node])) + load(weight, bias_row, column))
                slope = 1.0 - output * output
            if network.dropout:
                # The odd factor spreads the nodes' runs of counters over the whole range.
                chance = uniform(key + (node * weight.shape[1] + column) * 0x9E3779B1)
                mask = where_less(chance, network.dropout, 0.0, 1 / (1 - network.dropout))
                output, slope = output * mask, slope * mask
            store(scratch.output, slot, column, output)
            store(scratch.slope, slot, column, slope)


@serial
def _compare(network: Network, linear: np.ndarray, scratch: Scratch, first: int, last: int) -> None:
    slots, output, fields = scratch.slots, scratch.output, network.term_fields
    for triple in range(first, last):
        gaps = filled(0.0)
        for term in range(len(fields)):
            left, right = fields[term, 0], fields[term, 1]
            for column in range(0, output.shape[1], LANES):
                bought = load(output, slots[triple, 0, left], column) * load(output, slots[triple, 0, right], column)
                other = load(output, slots[triple, 1, left], column) * load(output, slots[triple, 1, right], column)
                gaps += load(network.term_weights, term, column) * (bought - other)
        gap = np.float64(total(gaps))
        if network.linear:
            for field in range(1, slots.shape[2]):
                gap += linear[scratch.node_of_slot[slots[triple, 0, field]]]
                gap -= linear[scratch.node_of_slot[slots[triple, 1, field]]]
        small = np.exp(-abs(gap))
        scratch.loss[triple] = np.log1p(small) + (0.0 if gap > 0 else -gap)
        scratch.pull[triple] = (small if gap > 0 else 1.0) / (1 + small) if gap < 40 else 0.0


@serial
def _differentiate(network: Network, scratch: Scratch, batch: int, first: int, last: int) -> None:
    """The loss's gradient by the weights of each slot's neighbours, which all get the same."""
    slots, gradient, fields = scratch.slots, scratch.gradient, network.term_fields
    gradient[first:last] = 0
    for term in range(len(fields)):
        for end in range(2):
            own, partner = fields[term, end], fields[term, 1 - end]
            for column in range(0, gradient.shape[1], LANES):
                weights = load(network.term_weights, term, column) * (1 / batch)
                for triple in range(batch):
                    for side in range(2):
                        slot = slots[triple, side, own]
                        if first <= slot < last:
                            change = weights * load(scratch.output, slots[triple, side, partner], column)
                            change *= scratch.pull[triple] if side else -scratch.pull[triple]
                            store(gradient, slot, column, load(gradient, slot, column) + change)
    for slot in range(first, last):
        node = scratch.node_of_slot[slot]
        share = 1 / (network.starts[node + 1] - network.starts[node])
        for column in range(0, gradient.shape[1], LANES):
            store(gradient, slot, column, load(gradient, slot, column) * load(scratch.slope, slot, column) * share)


@inlined
def _adam(state: State, row: int, column: int, gradient: Any, adam: tuple[float, ...]) -> None:
    rate, epsilon, beta1, beta2, decay = adam
    weight = load(state.weight, row, column)
    gradient = _flush(gradient + decay * weight, 1e-17)
    mean = _flush(beta1 * load(state.mean, row, column) + (1 - beta1) * gradient, 1e-30)
    variance = _flush(beta2 * load(state.variance, row, column) + (1 - beta2) * gradient * gradient, 1e-36)
    store(state.mean, row, column, mean)
    store(state.variance, row, column, variance)
    store(state.weight, row, column, weight - rate * mean / (sqrt(variance) + epsilon))


@serial
def _update_nodes(
    network: Network, state: State, scratch: Scratch, count: int, first: int, last: int, adam: tuple[float, ...]
) -> None:
    """Posting slot numbers and summing them row by row spares a gradient table as large as the weights."""
    starts, neighbours, inbox, inbox_size = network.starts, network.neighbours, scratch.inbox, scratch.inbox_size
    for slot in range(count):
        node = scratch.node_of_slot[slot]
        for edge in range(np.uint32(starts[node]), np.uint32(starts[node + 1])):
            row = neighbours[edge]
            if row >= last:
                break
            if row >= first:
                inbox[np.uint32(starts[row] + inbox_size[row])] = slot
                inbox_size[row] += 1
    for row in range(first, last):
        for column in range(0, state.weight.shape[1], LANES):
            gradient = filled(0.0)
            for letter in range(np.uint32(starts[row]), np.uint32(starts[row] + inbox_size[row])):
                gradient += load(scratch.gradient, inbox[letter], column)
            _adam(state, row, column, gradient, adam)
        inbox_size[row] = 0


@serial
def _update_extras(
    network: Network, state: State, scratch: Scratch, batch: int, count: int, adam: tuple[float, ...]
) -> None:
    starts, gradient, nodes = network.starts, state.extra_gradient, len(network.starts) - 1
    gradient[:] = 0
    if network.convolve:
        for column in range(0, gradient.shape[1], LANES):
            bias = filled(0.0)
            for slot in range(count):
                node = scratch.node_of_slot[slot]
                bias += load(scratch.gradient, slot, column) * (starts[node + 1] - starts[node])
            store(gradient, 0, column, bias)
    if network.linear:
        linear = gradient[1:].reshape(-1)
        for triple in range(batch):
            for field in range(1, scratch.slots.shape[2]):
                bought, other = scratch.slots[triple, 0, field], scratch.slots[triple, 1, field]
                if bought != other:
                    linear[scratch.node_of_slot[bought]] -= scratch.pull[triple] / batch
                    linear[scratch.node_of_slot[other]] += scratch.pull[triple] / batch
    for row in range(len(gradient)):
        for column in range(0, gradient.shape[1], LANES):
            _adam(state, nodes + row, column, load(gradient, row, column), adam)


@njit(cache=True, parallel=True, error_model="numpy")
def step(
    network: Network,
    state: State,
    scratch: Scratch,
    triples: np.ndarray,
    row_bounds: np.ndarray,
    key: int,
    adam: tuple[float, ...],
) -> None:
    """One Adam update on the triples' mean loss. Thread n owns rows row_bounds[n] to row_bounds[n + 1]."""
    threads, batch = len(row_bounds) - 1, len(triples)
    linear = state.weight[len(network.starts) :].reshape(-1)
    count = _assign_slots(network, scratch, triples)
    work = scratch.work_before_slot[: count + 1]
    for n in prange(threads):
        first = np.searchsorted(work, work[count] * n // threads)
        last = np.searchsorted(work, work[count] * (n + 1) // threads)
        _encode(network, state.weight, scratch, first, last, key)
    for n in prange(threads):
        _compare(network, linear, scratch, batch * n // threads, batch * (n + 1) // threads)
    for n in prange(threads):
        _differentiate(network, scratch, batch, count * n // threads, count * (n + 1) // threads)
    for n in prange(threads):
        _update_nodes(network, state, scratch, count, row_bounds[n], row_bounds[n + 1], adam)
        if n == 0:
            _update_extras(network, state, scratch, batch, count, adam)
