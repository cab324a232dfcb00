"""Sweep the input up and down, and look for hysteresis. It needs a float64 circuit."""

from typing import Any

import numpy as np

from ..compiled import inlined, kernel
from ..vector import load
from .dynamics import ZERO, apart, drive, output, settle, wire
from .names import CRITERIA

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


@kernel
def sweep(circuits: Any, edges: np.ndarray, steps: int, still: float) -> np.ndarray:
    """Three rows over I: the output going up, the output coming down, and how far their gap is in doubt.

    Each direction starts from x = 0.5. Only time averages that have not converged leave any doubt.
    """
    circuit, curves = circuits[0], np.zeros((3, steps + 1))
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
    return curves


def switch(circuits: Any, edges: np.ndarray, criterion: str) -> int:
    """An index into SWITCHES. A gap that reaches an end of the sweep has its bifurcation beyond that end."""
    steps, threshold = CRITERIA[criterion]
    up, down, doubt = sweep(circuits, edges, steps, min(_ROUGH, _SHARE * threshold))
    gap = abs(up - down) > threshold + doubt
    return int(gap.any()) + int(gap[0]) + int(gap[-1])
