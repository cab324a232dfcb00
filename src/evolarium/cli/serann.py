"""`assay`, `fork` and `ancestors`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..api import lead_assay
from ..errors import InputError
from ..mpi.pool import Pool
from .ranks import Overrides, Ranks, on_ranks, with_seed

Words = Annotated[list[str] | None, Parameter(json_list=False, consume_multiple=True)]


def assay(
    archive: Path,
    /,
    *,
    genotypes: Words = None,
    scan: Words = None,
    trainings: int = 50,
    offspring: int = 100,
    name: str = "",
    images: Path | None = None,
    ranks: Ranks = None,
    dry_run: bool = False,
) -> None:
    """Measure genotypes of a SeRANN run by training them many times. The same command resumes it.

    Parameters
    ----------
    archive
        The archive's directory, to which the results are added.
    genotypes
        Any of ancestor, dominant, descent, all, top:N, GENERATION:INDEX and strings of bits.
        By default ancestor, dominant and top:20.
    scan
        Genotypes, in the same words, to assay with all their single-bit mutants.
    trainings
        Trainings of each genotype.
    offspring
        Offspring from each training on real images, and as many again on random ones.
    name
        Puts the results in the group assay_NAME, rather than assay.
    images
        The run's own images, if it had any.
    dry_run
        Only state the cost.
    """
    values = {"genotypes": genotypes or [], "scan": scan or [], "trainings": trainings, "offspring": offspring}
    values |= {"name": name, "images": str(images or "")}
    on_ranks(ranks, partial(lead_assay, archive.expanduser(), values, dry_run))


def fork(
    archive: Path,
    /,
    *,
    generation: int,
    out: Path,
    overrides: Overrides = None,
    seed: int | None = None,
    ranks: Ranks = None,
) -> None:
    """Replay the tape: start a new SeRANN run from a generation of another. The same command resumes it.

    Parameters
    ----------
    archive
        The run to start from.
    generation
        Its generation whose genotypes are the new run's founders.
    out
        The new archive's directory.
    seed
        Replaces the run's seed. With its own seed and settings, the fork repeats the run exactly.
    """
    on_ranks(ranks, partial(_fork, archive.expanduser(), generation, with_seed(overrides, seed), out.expanduser()))


def _fork(archive: Path, generation: int, overrides: list[str], out: Path, pool: Pool) -> None:
    from ..followups import lead_fork

    lead_fork(archive, generation, overrides, out, pool)


def ancestors(
    experiment: str = "serann-screen",
    /,
    *,
    out: Path = Path("runs/ancestors"),
    candidates: int | None = None,
    overrides: Overrides = None,
    seed: int | None = None,
    ranks: Ranks = None,
) -> None:
    """Evolve candidate ancestors together, and rank them by their viable descendants.

    Parameters
    ----------
    experiment
        A SeRANN experiment, whose ancestors are the candidates.
    out
        The archive's directory. The same command resumes the screen.
    candidates
        Generate this many candidates, in place of the experiment's. The founders are copies of them, in turn.
    seed
        Replaces the experiment's seed.
    """
    overrides = with_seed(overrides, seed)
    if candidates is not None and candidates < 1:
        raise InputError(f"--candidates must be at least 1, not {candidates}")
    on_ranks(ranks, partial(_screen, experiment, overrides, candidates, out.expanduser()))


def _screen(experiment: str, overrides: list[str], candidates: int | None, out: Path, pool: Pool) -> None:
    from ..analysis.serann import study
    from ..analysis.serann.summary import describe_screen
    from ..archive.reader import open_tree
    from ..drivers.serann import founders
    from ..drivers.serann.settings import Settings
    from ..experiments import load
    from ..runner import lead

    # Any one ancestor holds the place of those to be generated, which depend on the other settings.
    settings = load(experiment, [*overrides, *["ancestors=0"] * bool(candidates)]).settings
    if not isinstance(settings, Settings):
        raise InputError(f"{experiment} is an experiment of {settings.system}, but ancestors are SeRANN's")
    if candidates:
        settings = settings.model_copy(update={"ancestors": founders.candidates(settings, candidates)})
    lead(settings, out, pool)
    print(f"\n{describe_screen(study(open_tree(out)))}")
