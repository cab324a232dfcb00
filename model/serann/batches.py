"""Widen networks to common sizes, so that many share one compiled program, and form the batches that train together.

An added unit starts with no weights in or out and an output of 0. Its gradients are then 0 too, so it stays idle.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod

import numpy as np

from .network import Architecture, Dimensions, State, kernel_shape, training_cost
from .parser import is_viable, parse
from .protocol import Protocol

# A layer's channels are rounded up to a multiple of these: the first if it has one position, else the second.
# A CPU multiplies 16 columns in the time of one. A GPU takes seconds to compile, and has arithmetic to spare.
_MULTIPLES_ALONE, _MULTIPLES_TOGETHER = (16, 1), (64, 32)
# A network that costs more than this takes the place of several in a batch.
_COST_OF_A_PLACE = 500_000
# The sigmoid of this bias is exactly 0.
_SILENT = -1e4


@lru_cache(maxsize=1024)
def widen(layers: Architecture, networks_per_batch: int) -> tuple[Architecture, list[np.ndarray]]:
    """The architecture that is trained, and for each layer which of its channels are the network's own."""
    multiples = _MULTIPLES_TOGETHER if networks_per_batch > 1 else _MULTIPLES_ALONE
    if any(layer.axis != -1 for layer in layers):
        return layers, [np.ones(layer.shape[-1], bool) for layer in layers]
    masks: list[np.ndarray] = []
    for index, layer in enumerate(layers):
        *extent, channels = layer.shape
        if not layer.inputs or index >= len(layers) - 2:
            mask = np.ones(channels, bool)
        elif layer.kind in ("dense", "conv"):
            # No layer grows to more than twice its size.
            multiple = min(multiples[prod(extent) > 1], 1 << (channels - 1).bit_length())
            mask = np.arange(channels + -channels % multiple) < channels
        elif layer.kind == "flatten":
            mask = np.tile(masks[layer.inputs[0]], prod(layers[layer.inputs[0]].shape[:-1]))
        else:
            mask = np.concatenate([masks[source] for source in layer.inputs])
        masks.append(mask)
    wide = (layer._replace(shape=(*layer.shape[:-1], len(mask))) for layer, mask in zip(layers, masks, strict=True))
    return tuple(wide), masks


def widen_state(layers: Architecture, state: State, networks_per_batch: int) -> State:
    """A network's state, laid out for its widened architecture."""
    wide, masks = widen(layers, networks_per_batch)
    if wide == layers:
        return state
    weights, statistics = map(iter, state)
    result = State([], [])

    def spread(values: np.ndarray, mask: np.ndarray, fill: float = 0) -> np.ndarray:
        wider = np.full(len(mask), fill, values.dtype)
        wider[mask] = values
        return wider

    for layer, mask in zip(wide, masks, strict=True):
        if layer.kind in ("dense", "conv"):
            own = next(weights)
            kernel = np.zeros(kernel_shape(wide, layer), own.dtype)
            kernel[..., masks[layer.inputs[0]], : own.shape[-1]] = own
            result.weights.extend([kernel, spread(next(weights), mask, _SILENT * (layer.activation == "sigmoid"))])
        elif layer.kind == "norm":
            result.weights.extend([spread(next(weights), mask), spread(next(weights), mask)])
            result.statistics.extend([spread(next(statistics), mask), spread(next(statistics), mask)])
    return result


def places(wide: Architecture, networks_per_batch: int) -> int:
    """How many networks of a widened architecture train together."""
    return max(1, min(networks_per_batch, int(networks_per_batch * _COST_OF_A_PLACE / training_cost(wide))))


def form_batches(sources: Sequence[str], protocol: Protocol, dimensions: Dimensions) -> list[tuple[list[int], float]]:
    """The indices of the sources that train together, and the cost of each batch. The dead stand alone."""
    size = protocol.batching
    kinds = {
        source: widen(parse(source, dimensions).layers, size)[0]
        for source in dict.fromkeys(sources)
        if is_viable(source, dimensions, protocol.max_parameters)
    }
    members: dict[Architecture, list[int]] = {}
    for index, source in enumerate(sources):
        members.setdefault(kinds.get(source, ()), []).append(index)
    batches = []
    for wide, indices in members.items():
        count, cost = (places(wide, size), training_cost(wide)) if wide else (1, 0)
        batches += [(indices[start : start + count], count * cost) for start in range(0, len(indices), count)]
    return batches
