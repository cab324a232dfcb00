"""Two poles on a cart, by Wieland's equations, with velocities and without them (Gruau et al. 1996)."""

import math
from itertools import product

import numpy as np

from ..compiled import inlined, kernel, part
from .activation import activate, build, reset, wire, workspace
from .breeding import Population
from .parameters import Interface
from .task import Task

# x, its velocity, the long pole's angle and velocity, and the short pole's.
State = tuple[float, float, float, float, float, float]

START: State = (0.0, 0.0, math.radians(1), 0.0, 0.0, 0.0)
SOLVED_STEPS, BLIND_STEPS, GENERAL_STARTS = 100_000, 1000, 200

_GRAVITY, _FRICTION, _CART, _TIME_STEP = -9.8, 2e-6, 1.0, 0.01
_LONG_MASS, _LONG_HALF, _SHORT_MASS, _SHORT_HALF = 0.1, 0.5, 0.01, 0.05
_TRACK_END, _FALLEN = 2.4, math.radians(36)
_JIGGLE_STEPS = 100
_RANGES = np.array([2.16, 1.35, math.radians(3.6), math.radians(8.6)])
_STARTS = (2 * np.array(list(product((0.05, 0.25, 0.5, 0.75, 0.95), repeat=4))) - 1) * _RANGES
_SINE, _COSINE = (tuple((-1) ** n / math.factorial(2 * n + odd) for n in range(8)) for odd in (1, 0))


class Poles(Task):
    """Fitness is the number of steps for which both poles stay up."""

    def __init__(self, recurrent: bool = False) -> None:
        self.interface = Interface(6, 1, 0.5, recurrent)

    def evaluate(self, population: Population, generation: int) -> tuple[np.ndarray, int]:
        return _evaluate(population.genes, population.starts, self.interface)

    def test(self, genes: np.ndarray) -> float:
        """From how many of the 625 starts it lasts 1,000 steps."""
        return _generality(genes, self.interface, _STARTS)


class BlindPoles(Poles):
    """Fitness is Gruau's, which punishes jiggling."""

    def __init__(self, recurrent: bool = True) -> None:
        self.interface = Interface(3, 1, 0.5, recurrent)

    def examine(self, genes: np.ndarray) -> bool:
        lasts = steps_balanced(genes, self.interface, START, SOLVED_STEPS) == SOLVED_STEPS
        return lasts and self.test(genes) >= GENERAL_STARTS


@inlined
def _series(c: tuple[float, ...], x: float) -> float:
    square = x * x
    low, high = (c[0] + c[1] * x) + (c[2] + c[3] * x) * square, (c[4] + c[5] * x) + (c[6] + c[7] * x) * square
    return low + high * (square * square)


@inlined
def _pole(angle: float, velocity: float, mass: float, half: float) -> tuple[float, float, float, float]:
    """The cosine, the h of the pole's own equation, and the force and mass that it adds to the cart's.

    The series are exact to rounding while a pole stands, and several times quicker than the C library.
    """
    sine, cosine = angle * _series(_SINE, angle * angle), _series(_COSINE, angle * angle)
    h = _FRICTION / (mass * half) * velocity + _GRAVITY * sine
    force = mass * half * velocity * velocity * sine + 0.75 * mass * cosine * h
    return cosine, h, force, mass - 0.75 * mass * cosine * cosine


@inlined
def _rates(s: State, push: float) -> State:
    cos1, h1, force1, mass1 = _pole(s[2], s[3], _LONG_MASS, _LONG_HALF)
    cos2, h2, force2, mass2 = _pole(s[4], s[5], _SHORT_MASS, _SHORT_HALF)
    cart = (force1 + force2 + push) * (1 / (_CART + mass1 + mass2))
    return s[1], cart, s[3], -0.75 / _LONG_HALF * (cart * cos1 + h1), s[5], -0.75 / _SHORT_HALF * (cart * cos2 + h2)


@part
def _plus(s: State, d: State, t: float) -> State:
    return s[0] + t * d[0], s[1] + t * d[1], s[2] + t * d[2], s[3] + t * d[3], s[4] + t * d[4], s[5] + t * d[5]


@part
def advance(state: State, push: float) -> State:
    """One action: two steps of fourth-order Runge-Kutta."""
    for _ in range(2):
        trial = result = state
        for weight, onward in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
            rates = _rates(trial, push)
            result, trial = _plus(result, rates, weight * _TIME_STEP), _plus(state, rates, onward * _TIME_STEP)
        state = result
    return state


@part
def _balance(
    links: np.ndarray, values: np.ndarray, interface: Interface, s: State, limit: int, jiggles: np.ndarray
) -> int:
    """The steps after which the poles still stood. `jiggles` gets Gruau's term for each of the latest."""
    reset(values, interface)
    for step in range(limit):
        if interface.inputs == 3:
            values[0], values[1], values[2] = s[0] * (1 / 4.8), s[2] * (1 / 0.52), s[4] * (1 / 0.52)
        else:
            values[0], values[2], values[4] = s[0] * (1 / 4.8), s[2] * (1 / 0.52), s[4] * (1 / 0.52)
            values[1], values[3], values[5] = s[1] / 2, s[3] / 2, s[5] / 2
        activate(links, values, interface.recurrent)
        s = advance(s, 20 * (values[interface.inputs + 1] - 0.5))
        if not (abs(s[0]) <= _TRACK_END and abs(s[2]) <= _FALLEN and abs(s[4]) <= _FALLEN):
            return step
        jiggles[step % _JIGGLE_STEPS] = abs(s[0]) + abs(s[1]) + abs(s[2]) + abs(s[3])
    return limit


@kernel
def _evaluate(genes: np.ndarray, starts: np.ndarray, interface: Interface) -> tuple[np.ndarray, int]:
    fitness, room, jiggles = np.empty(len(starts) - 1), workspace(starts, interface), np.empty(_JIGGLE_STEPS)
    blind = interface.inputs == 3
    for genome in range(len(fitness)):
        links, values = wire(genes[starts[genome] : starts[genome + 1]], room, interface)
        fitness[genome] = steps = _balance(
            links, values, interface, START, BLIND_STEPS if blind else SOLVED_STEPS, jiggles
        )
        if blind:
            fitness[genome] = 0.1 * steps / BLIND_STEPS + (0.9 * 0.75 / jiggles.sum() if steps >= _JIGGLE_STEPS else 0)
        elif steps == SOLVED_STEPS:
            return fitness[: genome + 1], genome
    return fitness, -1


@kernel
def steps_balanced(genes: np.ndarray, interface: Interface, start: State, limit: int) -> int:
    links, values = build(genes, interface)
    return _balance(links, values, interface, start, limit, np.empty(_JIGGLE_STEPS))


@kernel
def _generality(genes: np.ndarray, interface: Interface, starts: np.ndarray) -> int:
    count = 0
    for s in starts:
        count += (
            steps_balanced(genes, interface, (s[0], s[1], s[2], s[3], 0.0, 0.0), np.int64(BLIND_STEPS)) == BLIND_STEPS
        )
    return count
