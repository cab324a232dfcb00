"""The study's numbers, beside the paper's."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import numpy as np
import xarray

from ...model.grn.names import BINS, SWITCHES
from ...model.grn.parameters import Parameters
from . import statistics as st
from .entropy import MIN_FLATNESS, MIN_ROUND_TRIPS, genotypic_entropy

TOP = BINS - 1

_SIDES = {"sampled": "in sampled networks", "evolved": "in Evo50"}
_STAGES = {"arrival": "on arrival", "steady": "in the steady state"}
_HEADLINES = (
    ("Robustness at fitness 0.9 is", "robustness 90", ".3f", _SIDES),
    ("Essential edges at fitness 0.99 and above average", "essential", ".1f", _SIDES),
    ("Networks turn bistable at fitness", "strict", ".3f", _SIDES),
    ("Under the cap, essential edges average", "essential", ".1f", _STAGES),
)


@dataclass(frozen=True)
class Study:
    """An archive's groups. `sampled` is empty unless the chains have converged: it is no fair sample till then."""

    settings: dict[str, Any]
    entropy: xarray.Dataset | None
    sampled: xarray.Dataset
    random: xarray.Dataset
    evo50: xarray.Dataset
    evo90: xarray.Dataset
    steady: xarray.Dataset

    @classmethod
    def of(cls, archive: xarray.DataTree) -> "Study":
        groups = {name: node.to_dataset() for name, node in archive.children.items()}
        chains, weights = groups.pop("chains"), groups.pop("weights")
        entropy = genotypic_entropy(chains.compute(), weights) if chains.sizes["chain"] else None
        if entropy is None or not entropy.converged:
            groups["sampled"] = groups["sampled"].isel(sample=slice(0))
        del groups["populations"]
        return cls(archive.attrs["settings"], entropy, **groups)

    @property
    def is_the_papers_model(self) -> bool:
        paper = Parameters().model_dump(exclude={"max_paths"}) | {"fitness": ""}
        return all(self.settings[key] == value for key, value in paper.items())


def estimates(study: Study, only: Container[str] | None = None) -> dict[str, xarray.Dataset]:
    """Single numbers, each a `value` and an `error`. `only` names the quantities that are wanted, on both sides."""
    levels = study.settings["edges"] + 1
    sides = {
        "sampled": _quantities(study, study.sampled, study.sampled, None),
        "evolved": _quantities(study, study.evo50, st.on_arrival(study.evo50), study.sampled),
    }
    for stage, first in (("arrival", True), ("steady", False)):
        capped = st.at_the_cap(study.steady, first)
        sides[stage] = {
            "essential": partial(st.mean, capped, capped.n_essential),
            "no essential": partial(st.mean, capped, capped.n_essential == 0),
            "essentials": partial(st.distribution, capped, capped.n_essential, levels),
        }
    return dask.compute(
        {
            f"{side} {name}": estimate()
            for side, quantities in sides.items()
            for name, estimate in quantities.items()
            if only is None or name in only
        }
    )[0]


def _quantities(
    study: Study, samples: xarray.Dataset, arriving: xarray.Dataset, like: xarray.Dataset | None
) -> dict[str, Callable[[], xarray.Dataset]]:
    essential, settings = samples.n_essential, study.settings
    mean, distribution = (partial(kind, samples, fitness_bin=TOP, like=like) for kind in (st.mean, st.distribution))
    return {
        **{f"robustness {b}": partial(mean, samples.robustness, fitness_bin=b) for b in (50, 80, 90, TOP)},
        "essential": partial(mean, essential),
        "no essential": partial(mean, essential == 0),
        "one essential": partial(mean, essential == 1),
        "essentials": partial(distribution, essential, settings["edges"] + 1),
        "effectives": partial(distribution, samples.n_effective, settings["genes"] + 1),
        "switches": partial(distribution, samples.switch_strict, len(SWITCHES)),
        "no auto-repression": partial(mean, samples.n_auto_repression == 0),
        "one path": partial(st.mean, arriving, samples.n_paths == 1, TOP),
        "strict": partial(st.monostable_span, samples, "bistable_strict"),
        "loose": partial(st.monostable_span, samples, "bistable_loose"),
    }


def _number(value: Any, error: Any, form: str) -> str:
    if np.isnan(value):
        return "no data"
    if value == error == 0:
        return "none seen"
    return f"{float(value):{form}}" + ("" if np.isnan(error) else f" ± {float(error):{form}}")


def _text(estimate: xarray.Dataset, form: str) -> str:
    if "level" not in estimate.dims:
        return _number(estimate.value, estimate.error, form)
    return str(int(estimate.value.idxmax())) if estimate.value.notnull().any() else "no data"


def _top_omega(study: Study) -> str:
    if study.entropy is None:
        return "no data"
    return _number(study.entropy.log10_omega[TOP], study.entropy.log10_omega_error[TOP], ".2f")


def _convergence(study: Study) -> str:
    if study.entropy is None:
        return "The chains have not started, so there is no reference ensemble yet."
    state = f"round trips: {int(study.entropy.round_trips):,}; flatness: {float(study.entropy.flatness):.2f}"
    if not study.entropy.converged:
        return (
            f"The chains have not converged ({state}), so neither Omega nor their samples are shown. It takes a round "
            f"trip in each chain, {MIN_ROUND_TRIPS} in all, and a flatness of {MIN_FLATNESS}: raise `proposals`, "
            "or start again with more `wang_landau`."
        )
    reached = np.flatnonzero(study.entropy.log10_omega.notnull())
    value, error = (study.entropy[name][reached[-1]] for name in ("log10_omega", "log10_omega_error"))
    return (
        f"The chains reached {len(reached)} of {BINS} bins ({state}). In the highest, from fitness "
        f"{reached[-1] / BINS:.2f}, log10 Omega is {_number(value, error, '.2f')}."
    )


def findings(study: Study, numbers: dict[str, xarray.Dataset]) -> list[str]:
    """A sentence for each comparison that the run has data for."""
    lines = [_convergence(study)]
    for subject, key, form, groups in _HEADLINES:
        pair = {label: numbers[f"{group} {key}"] for group, label in groups.items()}
        if all(estimate.value.notnull() for estimate in pair.values()):
            lines.append(f"{subject} {' and '.join(f'{_text(e, form)} {label}' for label, e in pair.items())}.")
    return lines


def comparison(study: Study, numbers: dict[str, xarray.Dataset]) -> list[tuple[str, str, str]]:
    """Rows of a quantity, our value and the paper's."""

    def row(label: str, key: str, form: str, paper: str, groups: tuple[str, str] = ("sampled", "evolved")) -> Any:
        return label, " / ".join(_text(numbers[f"{group} {key}"], form) for group in groups), paper

    for side in ("sampled", "evolved"):
        switches = numbers[f"{side} switches"]
        numbers = numbers | {f"{side} {name}": switches.isel(level=i, drop=True) for i, name in enumerate(SWITCHES)}
    stages = ("arrival", "steady")
    return [
        ("log10 Omega(f ≥ 0.99)", _top_omega(study), "about -16"),
        row("Robustness at f = 0.5", "robustness 50", ".3f", "about equal"),
        row("Robustness at f = 0.8", "robustness 80", ".3f", "higher in Evo50"),
        row("Robustness at f ≥ 0.99", f"robustness {TOP}", ".3f", "much higher in Evo50"),
        row("Essential edges, mean", "essential", ".1f", "fewer in Evo50"),
        row("Essential edges, mode", "essentials", "", "15 / 3"),
        row("No essential edge", "no essential", ".2%", "0.4% / over 2%"),
        row("Exactly one essential edge", "one essential", ".2%", "not given"),
        row("Effective nodes, mode", "effectives", "", "28 / 28"),
        row("A single path", "one path", ".2%", "4% / 0.1%"),
        row("No auto-repression", "no auto-repression", ".0%", "almost half"),
        row("Monostable", "monostable", ".2%", "none"),
        *(row(f"Switch: {name}", name, ".0%", "not given") for name in SWITCHES[1:]),
        row("Fitness of turning bistable, strict", "strict", ".3f", "later in Evo50"),
        row("Fitness of turning bistable, loose", "loose", ".3f", "later in Evo50"),
        row("Arrival / steady state: essential edges, mean", "essential", ".1f", "fewer when steady", stages),
        row("Arrival / steady state: essential edges, mode", "essentials", "", "broad / 2 or 4", stages),
        row("Arrival / steady state: no essential edge", "no essential", ".2%", "not given / about 4%", stages),
    ]


def describe_run(archive: xarray.DataTree) -> str:
    study = Study.of(archive)
    return "\n".join(findings(study, estimates(study, [key for _, key, _, _ in _HEADLINES])))
