"""What can follow a SeRANN run: a fork into a new archive, or an assay into its own."""

from collections.abc import Mapping
from contextlib import nullcontext
from copy import deepcopy
from pathlib import Path
from typing import Any

from . import experiments
from .archive.reader import open_tree, read_root
from .archive.writer import writing
from .drivers.serann.assay import Assay, Request
from .drivers.serann.fork import Origin
from .errors import InputError
from .model.serann import NUMERICS_VERSION
from .mpi.pool import Pool
from .progress import reporting
from .runner import check_numerics, lead, sitting


def lead_fork(path: Path, generation: int, overrides: list[str], out: Path, pool: Pool) -> None:
    """Rank 0's part in a fork. By default it has its source's settings, and ends where that does."""
    tree = open_tree(path)
    origin, earlier = Origin.of(tree, path.resolve().name, generation), tree.attrs["settings"]
    keys = {override.partition("=")[0].strip() for override in overrides}
    if fixed := sorted(k for k in keys if k.split(".")[0] in ("ancestors", "generator", "ribosome", "genotype_length")):
        raise InputError(f"a fork keeps the genotypes that it starts from, so {fixed[0]} cannot be set")
    if earlier["images"] and "images" not in keys:
        raise InputError(f"{path} learnt the images of {earlier['images']}: give that file with --set images=FILE")
    if out.resolve() == path.resolve():
        raise InputError("a fork needs a directory of its own: choose another --out")
    values = deepcopy(earlier) | {"generations": earlier["generations"] - generation}
    lead(experiments.overridden(values, overrides, path), out, pool, origin=origin)


def lead_assay(path: Path, values: Mapping[str, Any], dry_run: bool, pool: Pool) -> None:
    """Rank 0's part in an assay."""
    request = experiments.checked(Request, values)
    read_root(path)
    with nullcontext() if dry_run else writing(path) as archive:
        tree = open_tree(path)
        assay = Assay(tree, request)
        check_numerics(NUMERICS_VERSION, tree.attrs, path)
        print(assay.cost(pool.size), flush=True)
        if archive is None or assay.done == assay.total:
            return

        def attributes(done: int) -> dict[str, Any]:
            own = assay.settings | {"done": done, "total": assay.total}
            return {"assays": tree.attrs.get("assays", {}) | {request.group: own}}

        archive.declare(assay.variables, assay.sizes)
        archive.commit(
            {}, attributes(assay.done) | sitting(archive, pool, {"from": assay.done, "group": request.group})
        )
        with reporting("genotypes", assay.done, assay.total) as reporter:
            for rows, done in assay.steps(pool, reporter.advance):
                archive.commit(rows, attributes(done))
                reporter.committed(done, f"{done:,} of {assay.total:,} genotypes")
    print(f"\nThe results are in the archive. Read them with xarray.open_zarr({str(path)!r}, group={request.group!r}).")
