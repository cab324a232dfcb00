"""What a chain weighs bins by."""

import numpy as np


def filled(log10_omega: np.ndarray) -> np.ndarray:
    """The weights that a chain uses: a bin that has none is taken to be as rare as the rarest."""
    known = np.isfinite(log10_omega)
    return np.where(known, log10_omega, log10_omega[known].min())
