"""The paper's Eqs 1-3, for two trajectories of one network at once, or of two networks.

The state is y = 2x - 1, so x = 0.5 is y = 0, and a step is y = tanh(beta v / 4) with
v = J y + J 1 + 2 I - 2 mu. The weights stay 1 and -1, which makes their products exact, and all processors
with FMA round alike.
"""

from typing import Any

import numpy as np

from ..compiled import aligned, inlined, part
from ..vector import AVX512, above, clipped, fma, larger, load, lower, reload, store, upper
from .wiring import BIAS, DRIVEN, INPUT, ZERO, fields, inputs, prepare, wire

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
_STILL, _AGREE = 1e-6, 2e-5


def new_circuits(genes: int, beta: float, mu: float, dtype: type) -> np.ndarray:
    """The working memory of the dynamics: an array of two records, whose type fixes the vectors' width."""
    width = max(32, 1 << (genes - 1).bit_length())
    record = np.dtype(
        [
            ("trajectories", dtype, (2, width)),
            *fields(width, dtype),
            *((name, np.int64) for name in ("genes", "network", "steps")),
            ("mu", np.float64),
            ("response", dtype, 2 + len(_ZEROS) + len(_POLES)),
        ]
    )
    # A vector that straddles two cache lines takes twice as long to load.
    circuits = aligned([2], np.dtype([*record.descr, ("padding", np.uint8, (-record.itemsize % 64,))]))
    circuits.view(np.uint8)[:] = 0
    gain = beta / 4
    top, bottom = np.poly(-_ZEROS / gain**2) * _SCALE / gain, np.poly(-_POLES / gain**2)
    circuits["response"] = _REACH / gain, *top, *bottom[1:]
    circuits["genes"], circuits["mu"] = genes, mu
    prepare(circuits)
    return circuits


@inlined
def _shape(circuit: Any) -> Any:
    """The response's constants as a tuple, which stays in registers."""
    r = circuit.response
    return r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8]


@inlined
def _respond(shape: Any, v: Any) -> Any:
    """Estrin's scheme takes few operations, and few of them wait on one another."""
    reach, p3, p2, p1, p0, q3, q2, q1, q0 = shape
    v = clipped(v, reach)
    square = v * v
    fourth = square * square
    top = fma(fma(square, p3, p2), fourth, fma(square, p1, p0))
    return v * top / fma(fourth + fma(square, q3, q2), fourth, fma(square, q1, q0))


@inlined
def drive(circuit: Any, signal: float) -> Any:
    """What each gene receives whatever the state, at an input signal I."""
    return fma(load(circuit.constants, INPUT), signal, load(circuit.constants, BIAS))


@inlined
def output(circuit: Any, state: Any) -> float:
    """x of the output gene."""
    store(circuit.states, 0, state)
    return (1.0 + circuit.states[0, circuit.lanes[0, circuit.genes - 1]]) / 2


@inlined
def apart(a: Any, b: Any, other_a: Any, other_b: Any, distance: float) -> bool:
    """Whether any gene's x differs by more than `distance`, in either trajectory."""
    moves = larger(a - other_a, b - other_b)
    return above(larger(lower(moves), upper(moves)), 2 * distance) != 0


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
        reload()
        old_a, old_b = a, b
        a, b = inputs(circuit, a, b, drive_a, drive_b)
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
def _advance(circuit: Any, shape: Any, sum_a: Any, sum_b: Any) -> Any:
    """Store and return the trajectories' next states, and say whether anything moved."""
    a, b = _respond(shape, sum_a), _respond(shape, sum_b)
    reload()
    moved = apart(a, b, load(circuit.trajectories, 0), load(circuit.trajectories, 1), _STILL)
    store(circuit.trajectories, 0, a), store(circuit.trajectories, 1, b)
    return a, b, moved


@inlined
def _race(one: Any, other: Any) -> tuple[bool, bool]:
    """Step two networks until either is still, or is due to be averaged. One's step fills the waits of the other's."""
    a, b = load(one.trajectories, 0), load(one.trajectories, 1)
    c, d = load(other.trajectories, 0), load(other.trajectories, 1)
    shape, steps, moving = _shape(one), 0, (True, True)
    while moving[0] & moving[1] & (steps < _FIRST_WINDOW - max(one.steps, other.steps)):
        reload()
        a, b = inputs(one, a, b, load(one.constants, BIAS), load(one.constants, DRIVEN))
        c, d = inputs(other, c, d, load(other.constants, BIAS), load(other.constants, DRIVEN))
        a, b, first = _advance(one, shape, a, b)
        c, d, second = _advance(other, shape, c, d)
        moving, steps = (first, second), steps + 1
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
        together = AVX512 and one.network >= 0 and other.network >= 0
        stills = _race(one, other) if together else (False, False)
        for index, circuit in enumerate((one, other)):
            if circuit.network >= 0 and (stills[index] or circuit.steps == _FIRST_WINDOW or not together):
                _finish(circuit, stills[index], scores)
                circuit.network = -1
