"""A run's genealogy in other tools' formats."""

import json
from pathlib import Path

import numpy as np
import pandas
import tskit
import xarray

from ..tables import blocks, write_csv
from .catalogue import with_trained

_TRAITS = ("viable", "fertility", "survival_rate", "mutation_rate", "n_mutations", "n_offspring", "n_parameters")
_COLUMNS = (*_TRAITS, "loss_weight", "phenotype_id", "parent", "trained")


def write_alife(run: xarray.Dataset, path: Path) -> None:
    """The ALife standard phylogeny. An individual's id is `generation * population + index`."""
    size, last = run.sizes["individual"], run.sizes["generation"] - 1

    def table(block: xarray.Dataset) -> pandas.DataFrame:
        rows = _individuals(block)
        generation, index, parent = (rows.pop(name).astype(np.int64) for name in ("generation", "individual", "parent"))
        standard = {
            "id": generation * size + index,
            "ancestor_list": ("[" + ((generation - 1) * size + parent).astype(str) + "]").where(parent >= 0, "[none]"),
            "origin_time": generation,
            "destruction_time": (generation + 1).astype("Int64").where(generation < last),
        }
        return pandas.concat([pandas.DataFrame(standard), rows], axis=1)

    write_csv(map(table, blocks(with_trained(run)[[*_COLUMNS, "genotype"]], "generation")), path)


def write_individuals(run: xarray.Dataset, path: Path) -> None:
    """Write a CSV file with a row for each individual."""
    write_csv(map(_individuals, blocks(with_trained(run)[[*_COLUMNS, "genotype"]], "generation")), path)


def _individuals(block: xarray.Dataset) -> pandas.DataFrame:
    """The genotype starts with 0b, so that no spreadsheet or CSV reader takes it for a decimal number."""
    rows = block[list(_COLUMNS)].to_dataframe(["generation", "individual"]).reset_index()
    digits = (block.genotype.values + ord("0")).view(f"S{block.sizes['site']}").ravel()
    return rows.assign(genotype=[f"0b{bits.decode()}" for bits in digits.tolist()])


def write_tree_sequence(run: xarray.Dataset, path: Path) -> None:
    """Node `generation * population + index` is that individual, and a sample. One older root joins the founders."""
    generations, size, sites = (run.sizes[name] for name in ("generation", "individual", "site"))
    count, tables = generations * size, tskit.TableCollection(sites)
    tables.time_units = "generations"
    nodes, parents = np.arange(count, dtype=np.int32), run.parent.values.ravel()
    tables.nodes.set_columns(
        flags=np.full(count, tskit.NODE_IS_SAMPLE, np.uint32), time=generations - 1.0 - nodes // size
    )
    root = tables.nodes.add_row(time=generations)
    above = np.where(parents < 0, root, (nodes // size - 1) * size + parents).astype(np.int32)
    # Latest generation first is the order that tskit wants, since individuals stand in the order of their parents.
    order = nodes.reshape(generations, size)[::-1].ravel()
    tables.edges.set_columns(left=np.zeros(count), right=np.full(count, float(sites)), parent=above[order], child=order)

    previous = run.genotype[0, :1].values
    # The latest mutation at each site of each individual. tskit would search each one's whole ancestry for it.
    latest = np.full(previous.shape, tskit.NULL, np.int32)
    for position, allele in enumerate(previous[0]):
        tables.sites.add_row(position, str(allele))
    for block in blocks(run[["genotype", "parent"]], "generation"):
        for generation, genotypes, own in zip(
            block.generation.values, block.genotype.values, block.parent.values, strict=True
        ):
            index, site = np.nonzero(genotypes != previous[own])
            latest = latest[own]
            replaced, latest[index, site] = latest[index, site], len(tables.mutations) + np.arange(len(site))
            tables.mutations.append_columns(
                parent=replaced,
                site=site.astype(np.int32),
                node=(int(generation) * size + index).astype(np.int32),
                time=np.full(len(site), generations - 1.0 - generation),
                derived_state=(genotypes[index, site] + ord("0")).astype(np.int8),
                derived_state_offset=np.arange(len(site) + 1, dtype=np.uint64),
            )
            previous = genotypes
    software = {"name": "evolarium", "version": run.attrs["provenance"][-1]["packages"]["evolarium"]}
    record = {"schema_version": "1.0.0", "software": software, "parameters": run.attrs["settings"], "environment": {}}
    tables.provenances.add_row(json.dumps(record), run.attrs["provenance"][-1]["started"])
    tables.sort(edge_start=count)
    tables.build_index()
    tables.dump(path)
