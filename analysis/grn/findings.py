"""The study's numbers, beside the paper's."""

from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
import xarray

from ...model.grn.names import BINS, SWITCHES
from ...model.grn.parameters import Parameters
from . import statistics as st
from .entropy import MIN_FLATNESS, MIN_ROUND_TRIPS, genotypic_entropy

TOP = BINS - 1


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


def estimates(study: Study) -> dict[str, xarray.Dataset]:
    """Single numbers, each a `value` and an `error`."""
    sampled, evo50, arriving = study.sampled, study.evo50, st.on_arrival(study.evo50)
    lazy: dict[str, xarray.Dataset] = {}
    for side, samples, like in (("sampled", sampled, None), ("evolved", evo50, sampled)):
        essential = samples.n_essential
        lazy |= {f"{side} robustness {b}": st.mean(samples, samples.robustness, b, like) for b in (50, 80, 90, TOP)}
        lazy |= {
            f"{side} essential": st.mean(samples, essential, TOP, like),
            f"{side} no essential": st.mean(samples, essential == 0, TOP, like),
            f"{side} one essential": st.mean(samples, essential == 1, TOP, like),
            f"{side} essentials": st.distribution(samples, essential, study.settings["edges"] + 1, TOP, like),
            f"{side} effectives": st.distribution(samples, samples.n_effective, study.settings["genes"] + 1, TOP, like),
            f"{side} switches": st.distribution(samples, samples.switch_strict, len(SWITCHES), TOP, like),
            f"{side} no auto-repression": st.mean(samples, samples.n_auto_repression == 0, TOP, like),
            f"{side} one path": st.mean(arriving if like is not None else samples, samples.n_paths == 1, TOP),
            f"{side} strict": st.monostable_span(samples, "bistable_strict"),
            f"{side} loose": st.monostable_span(samples, "bistable_loose"),
        }
    for stage, first in (("arrival", True), ("steady", False)):
        capped = st.at_the_cap(study.steady, first)
        lazy[f"{stage} essential"] = st.mean(capped, capped.n_essential)
        lazy[f"{stage} no essential"] = st.mean(capped, capped.n_essential == 0)
        lazy[f"{stage} essentials"] = st.distribution(capped, capped.n_essential, study.settings["edges"] + 1)
    return dask.compute(lazy)[0]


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
    sides = {"sampled": "in sampled networks", "evolved": "in Evo50"}
    for subject, key, form, groups in (
        ("Robustness at fitness 0.9 is", "robustness 90", ".3f", sides),
        ("Essential edges at fitness 0.99 and above average", "essential", ".1f", sides),
        ("Networks turn bistable at fitness", "strict", ".3f", sides),
        (
            "Under the cap, essential edges average",
            "essential",
            ".1f",
            {"arrival": "on arrival", "steady": "in the steady state"},
        ),
    ):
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
    return "\n".join(findings(study, estimates(study)))
