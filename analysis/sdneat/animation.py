"""An episode as an SVG that plays by itself, with no script."""

from importlib.resources import files
from typing import Any

import numpy as np

from ...model.sdneat.arena import EATEN, GOAL, OBSTACLE, PURSUER, ROBOT
from ..page import fill

_COLOURS = {ROBOT: "#0072b2", GOAL: "#009e73", OBSTACLE: "#999999", PURSUER: "#d55e00"}
_MOST_FRAMES, _STEPS_A_SECOND, _REST = 200, 40, 0.12


def animate(episodes: list[tuple[str, np.ndarray, np.ndarray]]) -> str:
    """Each episode is a caption, a (step, body) film and its walls. They stand three to a row."""
    panels = []
    for index, (caption, film, walls) in enumerate(episodes):
        frames = film[np.unique(np.linspace(0, len(film) - 1, _MOST_FRAMES).round().astype(int))]
        # The last frame stays for a moment before the film starts again.
        frames = np.concatenate([frames, frames[-1:].repeat(1 + int(_REST * len(frames)), axis=0)])
        panels.append(
            {
                "caption": caption,
                "x": 104 * (index % 3) + 2,
                "y": 112 * (index // 3) + 9,
                "seconds": min(30, max(1, (1 + _REST) * len(film) / _STEPS_A_SECOND)),
                "walls": walls.tolist(),
                "trail": " ".join(f"{x:.1f},{y:.1f}" for x, y in frames[["x", "y"]][:, 0].tolist()),
                "bodies": [_body(course) for course in frames.T[::-1]],
            }
        )
    template = files("evolarium.analysis.sdneat").joinpath("animation.svg")
    return fill(template, panels=panels, height=112 * -(-len(panels) // 3))


def _body(course: np.ndarray) -> dict[str, Any]:
    return {
        "colour": _COLOURS[course["kind"][0]],
        "radius": course["radius"][0],
        "cx": [f"{x:.1f}" for x in course["x"]],
        "cy": [f"{y:.1f}" for y in course["y"]],
        "opacity": (course["kind"] != EATEN).astype(int).tolist(),
    }
