"""Sweep the input up and down, and look for hysteresis. It needs a float64 circuit."""

from typing import Any

import numpy as np

from ..compiled import inlined, kernel, part
from ..vector import load
from .dynamics import apart, drive, output, settle
from .wiring import ZERO, wire

# A sweep is still once no gene moves by this share of the gap that it looks for, or by `_ROUGH` if that is less.
_SHARE, _ROUGH = 1e-4, 1e-6
# Where a branch's third differences are less than this, it is extrapolated to the next input.
_SMOOTH = 5e-5


@inlined
def _differences(new: Any, old: Any) -> Any:
    """A branch's latest state and its first three backward differences, whose sum is a cubic's guess at the next."""
    first = new - old[0]
    second = first - old[1]
    return new, first, second, second - old[2]


@part
def _sweep(circuit: Any, edges: np.ndarray, still: float, curves: np.ndarray) -> None:
    """Fill three rows over I: the output going up, the output coming down, and how far their gap is in doubt.

    Each direction starts from x = 0.5. Only time averages that have not converged leave any doubt.
    """
    steps = curves.shape[1] - 1
    wire(circuit, edges)
    zero = load(circuit.constants, ZERO)
    up = down = zero, zero, zero, zero
    fixed_points = 0
    for step in range(steps + 1):
        a, b = up[0], down[0]
        if fixed_points >= 4 and not apart(up[3], down[3], zero, zero, _SMOOTH):
            a, b = a + (up[1] + up[2] + up[3]), b + (down[1] + down[2] + down[3])
        rising, falling = drive(circuit, step / steps), drive(circuit, (steps - step) / steps)
        last_a, last_b, a, b, earlier_a, earlier_b = settle(circuit, a, b, rising, falling, still, 100 * still, 0)
        up, down = _differences(last_a, up), _differences(last_b, down)
        curves[0, step], curves[1, steps - step] = output(circuit, a), output(circuit, b)
        fixed_points += 1
        if apart(last_a, last_b, a, b, 0.0):
            fixed_points = 0
            curves[2, step] += 2 * abs(curves[0, step] - output(circuit, earlier_a))
            curves[2, steps - step] += 2 * abs(curves[1, steps - step] - output(circuit, earlier_b))


@kernel
def sweeps(circuits: Any, networks: np.ndarray, steps: int, still: float) -> np.ndarray:
    curves = np.zeros((len(networks), 3, steps + 1))
    for network in range(len(networks)):
        _sweep(circuits[0], networks[network], still, curves[network])
    return curves


@kernel
def switches(circuits: Any, networks: np.ndarray, steps: int, threshold: float) -> np.ndarray:
    """Indices into SWITCHES. A gap that reaches an end of the sweep has its bifurcation beyond that end."""
    kinds = np.zeros(len(networks), np.int64)
    for network in range(len(networks)):
        curves, anywhere = np.zeros((3, steps + 1)), False
        _sweep(circuits[0], networks[network], min(_ROUGH, _SHARE * threshold), curves)
        for step in range(steps + 1):
            gap = abs(curves[0, step] - curves[1, step]) > threshold + curves[2, step]
            anywhere |= gap
            kinds[network] += gap and step % steps == 0
        kinds[network] += anywhere
    return kinds
