"""Sweep the input up and down, and look for hysteresis. It needs a float64 circuit."""

from typing import Any

import numpy as np

from ..compiled import kernel
from ..vector import fma, load
from .dynamics import ZERO, apart, drive, output, settle, wire
from .names import CRITERIA

_STILL = 1e-10
_AGREE = 1e-8
# Where a branch bends less than this, it is extrapolated to the next input, which saves four steps in five.
_SMOOTH = 5e-5


@kernel
def sweep(circuits: Any, edges: np.ndarray, steps: int) -> np.ndarray:
    """Three rows over I: the output going up, the output coming down, and how far their gap is in doubt.

    Each direction starts from x = 0.5. Only time averages that have not converged leave any doubt.
    """
    circuit, curves = circuits[0], np.zeros((3, steps + 1))
    wire(circuit, edges)
    up = down = up_1 = down_1 = up_2 = down_2 = load(circuit.constants, ZERO)
    fixed_points = 0
    for step in range(steps + 1):
        a, b = up, down
        if fixed_points >= 3 and not apart(up - up_1, down - down_1, up_1 - up_2, down_1 - down_2, _SMOOTH):
            a, b = fma(up - up_1, 3.0, up_2), fma(down - down_1, 3.0, down_2)
        up_2, down_2, up_1, down_1 = up_1, down_1, up, down
        rising, falling = drive(circuit, step / steps), drive(circuit, (steps - step) / steps)
        up, down, a, b, earlier_a, earlier_b = settle(circuit, a, b, rising, falling, _STILL, _AGREE)
        curves[0, step], curves[1, steps - step] = output(circuit, a), output(circuit, b)
        fixed_points += 1
        if apart(up, down, a, b, 0.0):
            fixed_points = 0
            curves[2, step] += 2 * abs(curves[0, step] - output(circuit, earlier_a))
            curves[2, steps - step] += 2 * abs(curves[1, steps - step] - output(circuit, earlier_b))
    return curves


def switch(circuits: Any, edges: np.ndarray, criterion: str) -> int:
    """An index into SWITCHES. A gap that reaches an end of the sweep has its bifurcation beyond that end."""
    steps, threshold = CRITERIA[criterion]
    up, down, doubt = sweep(circuits, edges, steps)
    gap = abs(up - down) > threshold + doubt
    return int(gap.any()) + int(gap[0]) + int(gap[-1])
