"""A SeRANN run's findings in words, and beside the paper's."""

from . import claims, sweeps
from .effects import classes
from .outcome import describe_outcome, describe_sharing
from .results import LEAST_BIRTHS, START, Results
from .uncertainty import number

_TOPICS = (
    claims.size,
    claims.adaptation,
    claims.fixation,
    claims.diversity,
    claims.mutation_by_site,
    claims.mutators,
    claims.mutagen,
    claims.fitness_effects,
    claims.epistasis,
    claims.variation,
)


def measures(r: Results) -> list[claims.Row]:
    """Set a run against every claim of the paper's results, as rows of (what, this run, the paper)."""
    return [row for topic in _TOPICS for row in topic(r)]


def findings(r: Results) -> list[str]:
    """Return the sentences that open a run's report."""
    study = r.study
    lines = [
        f"{study.sizes['individual']:,} networks evolved for {study.sizes['generation']:,} generations, "
        f"through {study.sizes['variant']:,} genotypes and {study.sizes['phenotype']:,} sources."
    ]
    if r.n_founding_genotypes > 1:
        lines.append(
            f'The founders had {r.n_founding_genotypes:,} different genotypes. Here "mutant allele" means the one that '
            "was rarer among them, and the winning founder is the one from which the final dominant genotype descends."
        )
    lines += describe_sharing(study)
    if ended := study.attrs["progress"]["ended"]:
        lines.append(ended)
    if not r.trends.viable.any():
        return lines
    if (imposed := study.attrs["settings"]["development"]["mutation_rate"]) != "replicated":
        lines.append(f"This is a control: mutation was imposed at {imposed:g} a genome, so its rate could not evolve.")
    return [*lines, *course(r), *_fixations(r), *_fitness_effects(r)]


def course(r: Results) -> list[str]:
    """Say how fitness and the mutation rate changed, and whether the run melted down or froze."""
    if not r.trends.viable.any():
        return ["No founder was viable."]

    def change(name: str, style: str) -> str:
        founders, start, end = (
            number(claims.level(r, name, period).value, style) for period in ("founders", "start", "end")
        )
        if r.study.sizes["generation"] <= START:
            return f"{founders} in the founders and {end} at the end"
        return f"{founders} in the founders, {start} over the first {START} generations, and {end} at the end"

    fitness = r.trends.fitness
    return [
        *describe_outcome(r.study, r.trends),
        f"Mean fitness was {change('fitness', '.2f')}. It was lowest, at {float(fitness.min()):.2f}, "
        f"in generation {int(fitness.argmin('generation'))}.",
        f"The mutation rate per genome was {change('mutation_rate', '.2g')}.",
        f"Mean loss_weight was {change('loss_weight', '.2f')}.",
    ]


def _fixations(r: Results) -> list[str]:
    new, lines = r.new_fixations, []
    if standing := r.fixations.sizes["site"] - new.sizes["site"]:
        lines.append(f"Alleles that founders already carried, and that reached 90% with their descendants: {standing}.")
    if not new.sizes["site"]:
        return [*lines, "No new mutant allele reached 90%." if standing else "No mutant allele reached 90%."]
    pressure, soft, hard = (int((new.kind == kind).sum()) for kind in (sweeps.PRESSURE, sweeps.SOFT, sweeps.HARD))
    return [
        *lines,
        f"New mutant alleles that reached 90%: {new.sizes['site']}. Separate events: {len(set(new.event.values))}. "
        f"Alleles fixed by mutation pressure: {pressure}; in soft sweeps: {soft}; in hard sweeps: {hard}. "
        f"Synonymous: {int(new.synonymous.sum())}. Later lost: {int(new.lost.sum())}.",
    ]


def _fitness_effects(r: Results) -> list[str]:
    mutants, singles = r.shares.sel(mutations="any"), r.shares.sel(mutations="one")
    if mutants.n_births < LEAST_BIRTHS:
        return []
    lethal, neutral = (float(mutants.share.sel(effect=name)) for name in ("lethal", "nearly neutral"))
    line = f"Of {int(mutants.n_births):,} mutant births, {lethal:.0%} were lethal and {neutral:.0%} nearly neutral."
    if singles.n_births >= LEAST_BIRTHS:
        lethal = float(singles.share.sel(effect="lethal"))
        line += f" Of the {int(singles.n_births):,} with a single mutation, {lethal:.1%} were lethal."
    clones = r.effects["count"].sel(kind="clone").sum("window")
    if clones.any():
        neutral = float(classes(clones).sel(effect="nearly neutral"))
        line += f" Training noise alone leaves {neutral:.0%} of clones nearly neutral."
    return [line]
