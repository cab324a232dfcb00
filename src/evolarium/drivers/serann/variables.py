"""What a SeRANN archive holds."""

from ...archive.schema import Variable

_EACH = ("generation", "individual")

VARIABLES = (
    Variable("generation", ("generation",), "int32", "The generation's number; the founders are 0."),
    Variable("genotype", (*_EACH, "site"), "uint8", "The genotype's bits."),
    Variable("parent", _EACH, "int32", "The parent's index in the previous generation; -1 for founders."),
    Variable("phenotype_id", _EACH, "int32", "The index in `source` of what the genotype decodes to."),
    Variable("viable", _EACH, "bool", "Whether the source built within the cap, and trained without NaN."),
    Variable(
        "trained",
        _EACH,
        "bool",
        "Whether it developed by itself, dead or alive, rather than sharing the training of a clone.",
        optional=True,
    ),
    Variable("fertility", _EACH, "float64", "Accuracy on the evaluation images; 0 for the dead."),
    Variable("n_offspring", _EACH, "int32", "Offspring in the next generation, viable or not."),
    Variable("n_mutations", _EACH, "int16", "Sites that differ from the parent's genotype; 0 for founders."),
    Variable("n_parameters", _EACH, "int64", "Trainable parameters; -1 if the source does not build."),
    Variable("loss_weight", _EACH, "float64", "The weight of classifying in the loss; NaN if no build."),
    Variable("mutation_rate", _EACH, "float64", "Mean mutations in all potential offspring; NaN for the dead."),
    Variable("survival_rate", _EACH, "float64", "Share of them whose source is viable; NaN for the dead."),
    Variable(
        "development_seconds", _EACH, "float32", "Wall time to develop the individual; 0 if it needed no training."
    ),
    Variable("generation_seconds", ("generation",), "float32", "Wall time to develop and breed the generation."),
    Variable(
        "next_genotype",
        (*_EACH, "site"),
        "uint8",
        "The next generation's genotypes, from which a run resumes; zeros if nobody bred.",
    ),
    Variable("source", ("phenotype",), "str", "Each distinct source, in order of first appearance."),
    Variable("ribosome/file", ("byte",), "uint8", "The bytes of the ribosome's file."),
    Variable(
        "images/shape", ("axis",), "int32", "The images' height, width and channels, and their number of classes."
    ),
)

# What a fork takes over from a run in which clones shared trainings: a row for each training that was still in use.
INHERITED = (
    Variable("inherited/genotype", ("shared", "site"), "uint8", "The genotype that the training is of."),
    Variable("inherited/n_individuals", ("shared",), "int64", "Individuals of that genotype before the fork."),
    Variable("inherited/seed_generation", ("shared",), "int64", "The generation whose seed the training has."),
    Variable("inherited/seed_individual", ("shared",), "int32", "The individual whose seed it has."),
)


def assay_variables(group: str) -> tuple[Variable, ...]:
    each, sites = ("assayed", "training"), ("assayed", "site")
    return (
        Variable(f"{group}/genotype", sites, "uint8", "The genotype's bits."),
        Variable(
            f"{group}/source_hash", ("assayed",), "uint64", "Equal for genotypes that share a source and trainings."
        ),
        Variable(f"{group}/viable", each, "bool", "Whether the source built within the cap, and trained without NaN."),
        Variable(f"{group}/fertility", each, "float64", "Accuracy on the evaluation images; 0 for the dead."),
        Variable(
            f"{group}/survival_rate", each, "float64", "Share of the offspring that are viable; NaN for the dead."
        ),
        Variable(f"{group}/mutation_rate", each, "float64", "Mean mutations in the offspring; NaN for the dead."),
        Variable(f"{group}/mutation_rate_on_noise", each, "float64", "The same when shown images of random pixels."),
        Variable(
            f"{group}/site_rate", sites, "float64", "Share of the offspring of viable trainings that mutated here."
        ),
    )
