"""The analyses of the SeRANN paper. `study(archive)` gives the Dataset that they take; see docs/serann-analysis.md."""

from .ancestry import ancestors, clones, fixations, line_of_descent
from .assayed import mutagen_effect, scans
from .catalogue import study
from .effects import births, fitness_effects, robustness, site_mutation_rates
from .genetics import epistasis, mutators, phenotypic_variation
from .trends import adaptation, allele_frequencies, diversity, genotype_frequencies

__all__ = [
    "adaptation",
    "allele_frequencies",
    "ancestors",
    "births",
    "clones",
    "diversity",
    "epistasis",
    "fitness_effects",
    "fixations",
    "genotype_frequencies",
    "line_of_descent",
    "mutagen_effect",
    "mutators",
    "phenotypic_variation",
    "robustness",
    "scans",
    "site_mutation_rates",
    "study",
]
