"""Store weights as integers, which compress well and add up exactly."""

import numpy as np


def quantise(weights: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Integers from -levels to levels, and the scale that turns them back into the weights."""
    scale = np.array(np.abs(weights).max() / levels or 1.0, np.float64)
    return np.rint(weights / scale).astype(np.min_scalar_type(-levels - 1)), scale
