"""The analyses of the SeRANN paper. `study(archive)` gives the Dataset that they take; see docs/serann-analysis.md."""

from .ancestry import ancestors, clones, line_of_descent
from .assayed import mutagen_effect, scans
from .catalogue import study
from .effects import births, effect_shares, fitness_effects, mutant_births, robustness, site_mutation_rates
from .genetics import mutators, phenotypic_variation, variation_against_fitness
from .interactions import epistasis, shuffled_epistasis, two_sites
from .sweeps import fixations
from .trends import adaptation, allele_frequencies, diversity, genotype_frequencies

__all__ = [
    "adaptation",
    "allele_frequencies",
    "ancestors",
    "births",
    "clones",
    "diversity",
    "effect_shares",
    "epistasis",
    "fitness_effects",
    "fixations",
    "genotype_frequencies",
    "line_of_descent",
    "mutagen_effect",
    "mutant_births",
    "mutators",
    "phenotypic_variation",
    "robustness",
    "scans",
    "shuffled_epistasis",
    "site_mutation_rates",
    "study",
    "two_sites",
    "variation_against_fitness",
]
