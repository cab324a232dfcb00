"""The simulator: a round robot among walls, goals, obstacles and pursuers."""

import math
from typing import Any

import numpy as np

from ..compiled import kernel, part
from .activation import activate, reset, wire, workspace
from .parameters import Interface

ROBOT, GOAL, OBSTACLE, PURSUER, EATEN = range(5)
# The robot is the first of a layout's bodies. (dx, dy) is a unit vector: where the body is heading.
BODY = np.dtype(
    [(name, "<f8") for name in ("x", "y", "dx", "dy", "speed", "radius", "left", "bottom", "right", "top")]
    + [("kind", "<i8")],
    align=True,
)

RANGE, MOST_TURN = 30.0, 0.4
RAYS = np.radians([-90.0, -45, 0, 45, 90, 180])
# The inputs: the rangefinders, then four slices (ahead, left, behind, right) for the goal, and four for danger.
SENSORS = 14
_GOAL_SLICES, _DANGER_SLICES = 6, 10
_AHEAD, _ASIDE = tuple(np.cos(RAYS).tolist()), tuple(np.sin(RAYS).tolist())
_FAR = 100.0


@part
def _from_wall(x: float, y: float, walls: np.ndarray, index: int) -> tuple[float, float]:
    """The vector to a point from the nearest point of a wall."""
    x, y = x - walls[index, 0], y - walls[index, 1]
    dx, dy = walls[index, 2] - walls[index, 0], walls[index, 3] - walls[index, 1]
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-300), 0.0), 1.0)
    return x - along * dx, y - along * dy


@kernel
def is_clear(x: float, y: float, radius: float, walls: np.ndarray) -> bool:
    for index in range(len(walls)):
        dx, dy = _from_wall(x, y, walls, index)
        if dx * dx + dy * dy < radius * radius * (1 - 1e-9):
            return False
    return True


@part
def _move(body: Any, distance: float, walls: np.ndarray) -> None:
    """Slide along a wall that is in the way, and stay put in a corner. A step is too short to pass through one."""
    x, y, pushed = body.x + distance * body.dx, body.y + distance * body.dy, False
    for index in range(len(walls)):
        dx, dy = _from_wall(x, y, walls, index)
        if dx * dx + dy * dy < body.radius**2:
            outward = body.radius / math.sqrt(dx * dx + dy * dy) - 1
            x, y, pushed = x + outward * dx, y + outward * dy, True
    if not pushed or is_clear(x, y, body.radius, walls):
        body.x, body.y = x, y


@part
def _drift(body: Any) -> None:
    """Goals and obstacles pass over walls, and bounce at the edges of their region."""
    x, y = body.x + body.speed * body.dx, body.y + body.speed * body.dy
    if body.left <= x <= body.right:
        body.x = x
    else:
        body.dx = -body.dx
    if body.bottom <= y <= body.top:
        body.y = y
    else:
        body.dy = -body.dy


@part
def _seen(robot: Any, x: float, y: float) -> tuple[float, float]:
    """How far a point is ahead of the robot, and to its left."""
    x, y = x - robot.x, y - robot.y
    return x * robot.dx + y * robot.dy, y * robot.dx - x * robot.dy


@part
def _slice(ahead: float, aside: float) -> int:
    return 2 * (ahead < 0) if abs(ahead) >= abs(aside) else 1 + 2 * (aside < 0)


@part
def _sense(bodies: np.ndarray, walls: np.ndarray, values: np.ndarray) -> None:
    """Rangefinders and danger read from 1 at the robot's centre to 0 at `RANGE`. The nearest goal's slice reads 1."""
    robot = bodies[0]
    for sensor in range(SENSORS):
        values[sensor] = 0.0
    for index in range(len(walls)):
        dx, dy = _from_wall(robot.x, robot.y, walls, index)
        if dx * dx + dy * dy < RANGE**2:
            x1, y1 = _seen(robot, walls[index, 0], walls[index, 1])
            x2, y2 = _seen(robot, walls[index, 2], walls[index, 3])
            for ray in range(len(_AHEAD)):
                one, two = x1 * _ASIDE[ray] - y1 * _AHEAD[ray], x2 * _ASIDE[ray] - y2 * _AHEAD[ray]
                distance = (x1 * y2 - y1 * x2) / (one - two)
                hit = (one * two <= 0) & (distance >= 0)
                values[ray] = max(values[ray], 1 - distance * (1 / RANGE) if hit else 0.0)
    nearest, goal = np.inf, -1
    for body in bodies[1:]:
        x, y = _seen(robot, body.x, body.y)
        square = x * x + y * y
        if body.kind == GOAL:
            if square < nearest:
                nearest, goal = square, _slice(x, y)
        elif body.kind != EATEN and square < (RANGE + body.radius) ** 2:
            danger = _DANGER_SLICES + _slice(x, y)
            values[danger] = max(values[danger], 1 - (math.sqrt(square) - body.radius) * (1 / RANGE))
            for ray in range(len(_AHEAD)):
                along = x * _AHEAD[ray] + y * _ASIDE[ray]
                chord = body.radius**2 - square + along * along
                if (along > 0) & (chord >= 0):
                    values[ray] = max(values[ray], 1 - (along - math.sqrt(chord)) * (1 / RANGE))
    if goal >= 0:
        values[_GOAL_SLICES + goal] = 1.0


@part
def _episode(
    links: np.ndarray,
    values: np.ndarray,
    interface: Interface,
    bodies: np.ndarray,
    walls: np.ndarray,
    steps: int,
    film: np.ndarray,
) -> tuple[float, int]:
    """The score and the steps taken. It moves `bodies`, and copies them at each step to `film` if that has room.

    With goals, the score is the share reached, where nearing the next counts for up to half of one. Without, it is
    the share of the steps survived. Touching an obstacle or a pursuer ends the episode.
    """
    reset(values, interface)
    robot, goals, eaten, caught, step = bodies[0], 0, 0, False, 0
    for body in bodies:
        goals += body.kind == GOAL
    while step < steps and not caught and (eaten < goals or not goals):
        _sense(bodies, walls, values)
        activate(links, values, interface.recurrent)
        # A rotation by twice the arctangent of `half`, which needs no sine.
        half = (2 * values[SENSORS + 1] - 1) * math.tan(MOST_TURN / 2)
        cosine, sine = (1 - half * half) / (1 + half * half), 2 * half / (1 + half * half)
        robot.dx, robot.dy = robot.dx * cosine - robot.dy * sine, robot.dy * cosine + robot.dx * sine
        _move(robot, robot.speed * values[SENSORS + 2], walls)
        for body in bodies[1:]:
            if body.kind == PURSUER:
                gap = math.sqrt((robot.x - body.x) ** 2 + (robot.y - body.y) ** 2)
                body.dx, body.dy = (robot.x - body.x) / gap, (robot.y - body.y) / gap
                _move(body, body.speed, walls)
            else:
                _drift(body)
            if (
                body.kind != EATEN
                and (robot.x - body.x) ** 2 + (robot.y - body.y) ** 2 < (robot.radius + body.radius) ** 2
            ):
                if body.kind == GOAL:
                    body.kind, eaten = EATEN, eaten + 1
                else:
                    caught = True
        if len(film):
            for index in range(len(bodies)):
                film[step, index] = bodies[index]
        step += 1
    nearest = _FAR
    for body in bodies:
        if body.kind == GOAL:
            nearest = min(nearest, math.sqrt((robot.x - body.x) ** 2 + (robot.y - body.y) ** 2))
    return (eaten + 0.5 * (1 - nearest / _FAR)) / goals if goals else (step - caught) / steps, step


@kernel
def play(
    genes: np.ndarray,
    starts: np.ndarray,
    interface: Interface,
    layouts: np.ndarray,
    walls: np.ndarray,
    steps: int,
    film: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Each genome's mean score over the (layout, body) layouts, and the steps of the last episode, which is filmed."""
    scores, room = np.zeros(len(starts) - 1), workspace(starts, interface)
    bodies, taken = np.empty(layouts.shape[1], BODY), 0
    for genome in range(len(scores)):
        links, values = wire(genes[starts[genome] : starts[genome + 1]], room, interface)
        for layout in range(len(layouts)):
            for index in range(len(bodies)):
                bodies[index] = layouts[layout, index]
            score, taken = _episode(links, values, interface, bodies, walls, steps, film)
            scores[genome] += score
        scores[genome] /= len(layouts)
    return scores, taken
