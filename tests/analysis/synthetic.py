"""SeRANN archives in which nothing is trained, so that the right answers are known."""

import numpy as np

from evolarium import experiments
from evolarium.archive.provenance import provenance
from evolarium.archive.writer import writing
from evolarium.drivers.serann.variables import VARIABLES, assay_variables
from evolarium.model import serann
from tests.model.serann import sources

RIBOSOME = serann.Ribosome.default()
SETTINGS = experiments.load("serann-small").settings
ANCESTOR = RIBOSOME.genotype_of(sources.ANCESTOR)


def write(path, size, generations, develop, breed, founders=ANCESTOR, seed=0, share_trained=1):
    """`develop(alleles, rng)` gives fertility (0 for the dead), survival rate and mutation rate.
    `breed(generation, fertility, mutation rate, rng)` gives the next generation's parents and flipped sites.
    With `share_trained` below 1, a genotype's first individual and that share of its later ones are trained, and the
    rest reuse its latest training."""
    rng, known, phenotypes, rows = np.random.default_rng(seed), {}, {}, []
    genotypes, parents, flips = np.resize(founders, (size, 100)), np.full(size, -1), np.zeros((size, 100), bool)
    settings = SETTINGS.model_dump() | {"population": size, "generations": generations}
    settings["clones"], latest = "shared" if share_trained < 1 else "trained", {}
    attributes = {"system": "serann", "numerics_version": 1, "seed": seed, "settings": settings}
    with writing(path) as archive:
        archive.declare(VARIABLES, {"individual": size, "site": 100})
        archive.commit(
            {},
            attributes
            | {"provenance": [provenance(1, [])], "input_sha256": {"images": serann.Images.mnist().sha256()}},
        )
        archive.commit({"ribosome/file": np.frombuffer(RIBOSOME.file, np.uint8), "images/shape": [28, 28, 1, 10]}, {})
        for generation in range(generations):
            keys = list(map(bytes, genotypes))
            if new := [key for key in dict.fromkeys(keys) if key not in known]:
                decoded = RIBOSOME.decode([list(key) for key in new])
                known |= {
                    key: phenotypes.setdefault(text, len(phenotypes)) for key, text in zip(new, decoded, strict=True)
                }
            fertility, survival, rate = np.broadcast_arrays(*develop(genotypes ^ ANCESTOR, rng), np.zeros(size))[:3]
            trained = np.ones(size, bool)
            if share_trained < 1:
                trained = rng.random(size) < share_trained
                fertility, survival, rate = _reuse(keys, trained, np.column_stack([fertility, survival, rate]), latest)
            viable = fertility > 0
            row = {"generation": generation, "genotype": genotypes, "parent": parents, "n_mutations": flips.sum(axis=1)}
            row |= {"phenotype_id": [known[key] for key in keys], "viable": viable, "fertility": fertility}
            row["trained"] = trained
            traits = {"survival_rate": survival, "mutation_rate": rate, "loss_weight": 0.2}
            row |= {name: np.where(viable, value, np.nan) for name, value in traits.items()}
            parents, flips = breed(generation, fertility, rate, rng)
            genotypes = genotypes[parents] ^ flips
            row |= {"n_offspring": np.bincount(parents, minlength=size), "next_genotype": genotypes}
            rows.append(
                row | {"n_parameters": [1000] * size, "development_seconds": [1] * size, "generation_seconds": 1}
            )
            if len(rows) == 128 or generation == generations - 1:
                archive.commit({name: [row[name] for row in rows] for name in rows[0]}, {})
                rows = []
        progress = {"done": generations, "total": generations, "unit": "generations", "line": "", "ended": None}
        archive.commit({"source": list(phenotypes)}, {"progress": progress})
    return path


def _reuse(keys, trained, traits, latest):
    """Give the untrained their genotype's latest traits. One whose genotype has none is marked as trained."""
    for index, key in enumerate(keys):
        if trained[index] or key not in latest:
            trained[index], latest[key] = True, traits[index]
    return np.transpose(
        [own if is_own else latest[key] for key, is_own, own in zip(keys, trained, traits, strict=True)]
    )


def wright_fisher(site_shares, selection=1):
    def breed(generation, fertility, rate, rng):
        weights = fertility**selection * (fertility > 0)
        parents = np.sort(rng.choice(len(weights), len(weights), p=weights / weights.sum()))
        return parents, rng.random((len(weights), 100), np.float32) < rate[parents, None] * site_shares

    return breed


def add_assay(path, genotypes, trainings, develop, on_noise=2.0):
    rng = np.random.default_rng(1)
    draws = [np.broadcast_arrays(*develop(genotypes ^ ANCESTOR, rng)) for _ in range(trainings)]
    fertility, survival, rate = np.transpose(draws, (1, 2, 0))
    survival, rate = (np.where(fertility > 0, each, np.nan) for each in (survival, rate))
    rows = {"genotype": genotypes, "viable": fertility > 0, "fertility": fertility, "survival_rate": survival}
    rows |= {"mutation_rate": rate, "mutation_rate_on_noise": on_noise * rate, "site_rate": genotypes * 0}
    rows["source_hash"] = np.unique(RIBOSOME.decode(genotypes), return_inverse=True)[1]
    with writing(path) as archive:
        archive.declare(assay_variables("assay"), {"site": 100, "training": trainings})
        archive.commit({f"assay/{name}": each for name, each in rows.items()}, {"assays": {"assay": {}}})
