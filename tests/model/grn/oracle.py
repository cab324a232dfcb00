"""The plain twin of the GRN kernel: the paper's equations in float64, on stacks of matrices."""

import numpy as np
from scipy.special import expit


def step(J, x, signal, beta=2.0, mu=0.0):
    u = (J @ x[..., None])[..., 0]
    u[:, 0] += signal
    return expit(beta * (u - mu))


def settle(J, x, signal, limit, **shape):
    """The states after stepping until still, and which of them became still."""
    x, moving = x.copy(), np.arange(len(J))
    for _ in range(limit // 20):
        matrices, state = J[moving], x[moving]
        for _ in range(20):
            previous, state = state, step(matrices, state, signal, **shape)
        x[moving] = state
        moving = moving[abs(state - previous).max(axis=1) > 1e-13]
        if not len(moving):
            break
    return x, ~np.isin(np.arange(len(J)), moving)


def output(J, signal, **shape):
    x, still = settle(J, np.full(J.shape[:2], 0.5), signal, 5000, **shape)
    result, matrices, state, total = x[:, -1].copy(), J[~still], x[~still], 0
    if len(state):
        for _ in range(30_000):
            state = step(matrices, state, signal, **shape)
            total += state[:, -1]
        result[~still] = total / 30_000
    return result


def fitness(J, **shape):
    J = J.astype(float)
    return abs(output(J, 0.0, **shape) - output(J, 1.0, **shape))


def sweeps(J, steps):
    """The gap between the rising and the falling output at each input, and whether every step converged."""
    curves, converged = np.zeros((2, len(J), steps + 1)), np.ones(len(J), bool)
    for curve, order in zip(curves, (range(steps + 1), range(steps, -1, -1)), strict=True):
        x = np.full(J.shape[:2], 0.5)
        for index in order:
            left = np.flatnonzero(converged)
            x[left], converged[left] = settle(J[left].astype(float), x[left], index / steps, 5000)
            curve[:, index] = x[:, -1]
    return abs(curves[0] - curves[1]), converged
