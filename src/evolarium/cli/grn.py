"""`grn measure`."""

import csv
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from ..errors import InputError

app = App(name="grn", help="Work with your own gene regulatory networks.")


@app.command
def measure(
    file: Path,
    /,
    *,
    input_gene: Annotated[str | None, Parameter(name="--input")] = None,
    output_gene: Annotated[str | None, Parameter(name="--output")] = None,
    beta: float = 2.0,
    mu: float = 0.0,
    essential_below: float = 0.8,
    max_paths: int = 10_000,
) -> None:
    """Print every measurement of each network in a file, as CSV.

    Parameters
    ----------
    file
        A CSV edge list with the columns source, target, sign and perhaps network; or a .npy array of J.
    input_gene
        The gene that receives the signal. By default 0.
    output_gene
        The gene that responds. By default the highest number.
    beta
        The steepness of a gene's response.
    mu
        The threshold of a gene's response.
    essential_below
        An edge is essential if fitness is below this without it.
    max_paths
        Counting paths stops here.
    """
    from ..drivers.grn.network_files import read_networks
    from ..experiments import checked
    from ..model import grn
    from ..model.grn.names import SWITCHES

    settings = {"beta": beta, "mu": mu, "essential_below": essential_below, "max_paths": max_paths}
    checked(grn.Parameters, settings)
    table = csv.writer(sys.stdout, lineterminator="\n")
    for number, (name, matrix) in enumerate(read_networks(file, input_gene, output_gene).items()):
        try:
            result = grn.measure(matrix, **settings)
        except ValueError as error:
            raise InputError(f"{file}: network {name}: {error}") from None
        del result["edge_essential"]
        row = {
            # A spreadsheet would run a name that starts like a formula.
            "network": f"'{name}" if name.startswith(("=", "+", "-", "@")) else name,
            "n_edges": int((matrix != 0).sum()),
            **result,
            **{key: f"{result[key]:.6f}" for key in ("fitness", "robustness")},
            **{key: SWITCHES[result[key]] for key in ("switch_strict", "switch_loose")},
        }
        table.writerows([row.values()] if number else [row.keys(), row.values()])
