"""The paper's Eqs 1-3, for two trajectories of one network at once, or of two networks.

The state is y = 2x - 1, so x = 0.5 is y = 0, and a step is y = tanh(beta v / 4) with
v = J y + J 1 + 2 I - 2 mu. The weights stay 1 and -1, which makes their products exact.
Every gene adds up its inputs in the order of their sources, so all processors with FMA round alike.
"""

from typing import Any

import numpy as np

from ..compiled import aligned, inlined, part
from ..vector import exceeds, fma, greater, lesser, load, magnitude, permuted, permutes, store
from .edges import unpack

# tanh(z) = z * _SCALE * prod(z^2 + _ZEROS) / prod(z^2 + _POLES), to 1.3e-7 for |z| <= _REACH. This minimax fit
# vectorises where exp would not.
_REACH = 8.0
_SCALE = 46.66243250568593
_ZEROS = np.array([9.881285463553164, 43.297167092183564, 206.66002703084277])
_POLES = np.array([2.4674916298425025, 22.549779012565477, 85.48238260158256, 867.4060850069693])

_FIRST_WINDOW = 64
_LAST_WINDOW = 2048
# A sin^4 window forgets its ends far faster than a plain mean does.
_WINDOW = np.sin(np.linspace(0, np.pi, _LAST_WINDOW, endpoint=False)) ** 4

# One number for an edge's source and sign, so that wiring takes one store an edge.
_SOURCE, _, _SIGN = unpack.py_func(np.arange(256))
_SIGNED_SOURCE = ((_SOURCE + 1) * _SIGN).astype(np.float32)

# Rows of a circuit's `constants`.
ZERO, INPUT, BIAS, DRIVEN = range(4)
_STILL, _AGREE = 1e-6, 2e-5


def new_circuits(genes: int, beta: float, mu: float, dtype: type) -> np.ndarray:
    """The working memory of the dynamics: an array of two records, whose type fixes the vectors' width."""
    width = max(32, 1 << (genes - 1).bit_length())
    record = np.dtype(
        [
            ("weights", dtype, (width, width)),
            ("sources", f"i{np.dtype(dtype).itemsize}", (width, width)),
            ("constants", dtype, (4, width)),
            ("states", dtype, (2, width)),
            ("trajectories", dtype, (2, width)),
            *((name, np.int64) for name in ("genes", "terms", "network", "steps")),
            ("mu", np.float64),
            ("response", dtype, 2 + len(_ZEROS) + len(_POLES)),
        ]
    )
    # A vector that straddles two cache lines takes twice as long to load.
    circuits = aligned([2], np.dtype([*record.descr, ("padding", np.uint8, (-record.itemsize % 64,))]))
    circuits.view(np.uint8)[:] = 0
    gain = beta / 4
    above, below = np.poly(-_ZEROS / gain**2) * _SCALE / gain, np.poly(-_POLES / gain**2)
    circuits["response"] = _REACH / gain, *above, *below[1:]
    circuits["constants"][:, INPUT, 0], circuits["genes"], circuits["mu"] = 2, genes, mu
    return circuits


@inlined
def wire(circuit: Any, edges: np.ndarray) -> None:
    """Lay the edges out in rows of weights. A row holds each gene's nth input, or else one gene's outputs."""
    zero = load(circuit.constants, ZERO)
    for term in range(circuit.terms):
        store(circuit.weights, term, zero)
    previous, first, last = -1, 0, 0
    for index in range(len(edges)):
        edge = np.int64(edges[index])
        source, target, _ = unpack(edge)
        first = max(first, index & -int(target != previous))
        term = index - first if permutes(zero) else source
        circuit.weights[np.uintp(term), np.uintp(target)] = _SIGNED_SOURCE[np.uintp(edge & 255)]
        previous, last = target, max(last, term)
    circuit.terms = last + 1
    total = zero
    for term in range(last + 1):
        signed = load(circuit.weights, term)
        weights = lesser(greater(signed, -1.0), 1.0)
        store(circuit.weights, term, weights)
        if permutes(zero):
            store(circuit.sources, term, magnitude(signed) - 1.0)
        total = total + weights
    store(circuit.constants, BIAS, total - 2 * circuit.mu)


@inlined
def _inputs(circuit: Any, a: Any, b: Any, sum_a: Any, sum_b: Any) -> tuple[Any, Any]:
    """Add J a and J b to the drives. This alone differs by processor."""
    if permutes(a):
        # A short sum waits on each step, and an addition is a quicker step than an FMA.
        for term in range(circuit.terms):
            sum_a = sum_a + load(circuit.weights, term) * permuted(a, load(circuit.sources, term))
        for term in range(circuit.terms):
            sum_b = sum_b + load(circuit.weights, term) * permuted(b, load(circuit.sources, term))
    else:
        store(circuit.states, 0, a)
        store(circuit.states, 1, b)
        for term in range(circuit.terms):
            weights, source = load(circuit.weights, term), np.uintp(term)
            sum_a, sum_b = (
                fma(weights, circuit.states[0, source], sum_a),
                fma(weights, circuit.states[1, source], sum_b),
            )
    return sum_a, sum_b


@inlined
def _shape(circuit: Any) -> Any:
    """The response's constants as a tuple, which stays in registers."""
    r = circuit.response
    return r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8]


@inlined
def _respond(shape: Any, v: Any) -> Any:
    """Estrin's scheme takes few operations, and few of them wait on one another."""
    reach, p3, p2, p1, p0, q3, q2, q1, q0 = shape
    v = lesser(greater(v, -reach), reach)
    square = v * v
    fourth = square * square
    above = fma(fma(square, p3, p2), fourth, fma(square, p1, p0))
    return v * above / fma(fourth + fma(square, q3, q2), fourth, fma(square, q1, q0))


@inlined
def drive(circuit: Any, signal: float) -> Any:
    """What each gene receives whatever the state, at an input signal I."""
    return fma(load(circuit.constants, INPUT), signal, load(circuit.constants, BIAS))


@inlined
def output(circuit: Any, state: Any) -> float:
    """x of the output gene."""
    store(circuit.states, 0, state)
    return (1.0 + circuit.states[0, circuit.genes - 1]) / 2


@inlined
def apart(a: Any, b: Any, other_a: Any, other_b: Any, distance: float) -> bool:
    """Whether any gene's x differs by more than `distance`, in either trajectory."""
    return exceeds(greater(magnitude(a - other_a), magnitude(b - other_b)), 2 * distance)


@inlined
def settle(circuit: Any, a: Any, b: Any, drive_a: Any, drive_b: Any, still: float, agree: float, done: int) -> Any:
    """Step until no gene moves by `still`, or until time averages over doubling windows `agree`.

    `done` steps are already behind it. Returns the two states, their averages (the states again at a fixed point),
    and the averages before those.
    """
    zero = load(circuit.constants, ZERO)
    mean_a = mean_b = sum_a = sum_b = zero
    window, step, shape = _FIRST_WINDOW, done - _FIRST_WINDOW, _shape(circuit)
    while True:
        old_a, old_b = a, b
        a, b = _inputs(circuit, a, b, drive_a, drive_b)
        a, b = _respond(shape, a), _respond(shape, b)
        if not apart(a, b, old_a, old_b, still):
            mean_a, mean_b, sum_a, sum_b = a, b, a, b
            break
        step += 1
        if step == window:
            if window == _LAST_WINDOW or (window > _FIRST_WINDOW and not apart(sum_a, sum_b, mean_a, mean_b, agree)):
                break
            mean_a, mean_b, sum_a, sum_b, window, step = sum_a, sum_b, zero, zero, 2 * window, 0
        elif step > 0:
            share = _WINDOW[step * (_LAST_WINDOW // window)] / (0.375 * window)
            sum_a, sum_b = fma(a, share, sum_a), fma(b, share, sum_b)
    return a, b, sum_a, sum_b, mean_a, mean_b


@part
def _start(circuit: Any, networks: np.ndarray, network: int) -> None:
    wire(circuit, networks[network])
    low, high, shape = drive(circuit, 0.0), drive(circuit, 1.0), _shape(circuit)
    store(circuit.constants, DRIVEN, high)
    # From y = 0, the first step needs no inputs.
    store(circuit.trajectories, 0, _respond(shape, low))
    store(circuit.trajectories, 1, _respond(shape, high))
    circuit.network, circuit.steps = network, 0


@part
def _finish(circuit: Any, still: bool, scores: np.ndarray) -> None:
    off, on = load(circuit.trajectories, 0), load(circuit.trajectories, 1)
    if not still:
        low, high = load(circuit.constants, BIAS), load(circuit.constants, DRIVEN)
        _, _, off, on, _, _ = settle(circuit, off, on, low, high, _STILL, _AGREE, circuit.steps)
    scores[circuit.network] = np.float32(min(1.0, abs(output(circuit, on) - output(circuit, off))))


@inlined
def _step(circuit: Any, shape: Any, a: Any, b: Any) -> Any:
    """A step in the fewest operations, and whether anything moved. `settle` takes more, which wait less."""
    sum_a, sum_b = load(circuit.constants, BIAS), load(circuit.constants, DRIVEN)
    for term in range(circuit.terms):
        weights, sources = load(circuit.weights, term), load(circuit.sources, term)
        sum_a, sum_b = fma(weights, permuted(a, sources), sum_a), fma(weights, permuted(b, sources), sum_b)
    new_a, new_b = _respond(shape, sum_a), _respond(shape, sum_b)
    return new_a, new_b, apart(a, b, new_a, new_b, _STILL)


@inlined
def _race(one: Any, other: Any) -> tuple[bool, bool]:
    """Step two networks until either is still, or is due to be averaged. One's step fills the waits of the other's."""
    a, b = load(one.trajectories, 0), load(one.trajectories, 1)
    c, d = load(other.trajectories, 0), load(other.trajectories, 1)
    shape, steps, moving = _shape(one), 0, (True, True)
    while moving[0] & moving[1] & (steps < _FIRST_WINDOW - max(one.steps, other.steps)):
        a, b, first = _step(one, shape, a, b)
        c, d, second = _step(other, shape, c, d)
        moving, steps = (first, second), steps + 1
    store(one.trajectories, 0, a), store(one.trajectories, 1, b)
    store(other.trajectories, 0, c), store(other.trajectories, 1, d)
    one.steps, other.steps = one.steps + steps, other.steps + steps
    return not moving[0], not moving[1]


@part
def responses(circuits: Any, networks: np.ndarray, scores: np.ndarray) -> None:
    """The paper's fitness: how far the output at I = 1 is from that at I = 0, each from x = 0.5.

    A network gets the same bits whether it runs alone or beside any other.
    """
    one, other, started = circuits[0], circuits[1], 0
    one.network = other.network = -1
    while True:
        for circuit in (one, other):
            if circuit.network < 0 and started < len(networks):
                _start(circuit, networks, started)
                started += 1
        if one.network < 0 and other.network < 0:
            return
        together = permutes(load(one.constants, ZERO)) and one.network >= 0 and other.network >= 0
        stills = _race(one, other) if together else (False, False)
        for index, circuit in enumerate((one, other)):
            if circuit.network >= 0 and (stills[index] or circuit.steps == _FIRST_WINDOW or not together):
                _finish(circuit, stills[index], scores)
                circuit.network = -1
