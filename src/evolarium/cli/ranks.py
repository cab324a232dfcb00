"""What the commands that work over ranks share."""

import os
import shutil
import sys
from collections.abc import Callable
from typing import Annotated

from cyclopts import Parameter

from ..api import COMMAND, as_rank
from ..mpi import launch
from ..mpi.pool import Pool

Ranks = Annotated[
    int | None,
    Parameter(help="Ranks to start, outside mpirun or srun. By default one for each GPU, else for each usable core."),
]
Overrides = Annotated[
    list[str] | None,
    Parameter(
        name="--set",
        json_list=False,
        help="KEY=VALUE, such as `population=50` or `development.epochs=2`. May be repeated.",
    ),
]


def with_seed(overrides: list[str] | None, seed: int | None) -> list[str]:
    return [*(overrides or []), *([] if seed is None else [f"seed={seed}"])]


def on_ranks(ranks: int | None, lead: Callable[[Pool], None], uses_gpu: bool = True) -> None:
    """Have rank 0 call `lead`. If ranks must be started first, each is given this same command."""
    if not launch.launched_ranks() and (count := launch.local_ranks(ranks, uses_gpu)) > 1:
        from ..progress import TERMINAL_WIDTH

        if sys.stdout.isatty():
            os.environ[TERMINAL_WIDTH] = str(shutil.get_terminal_size().columns)
        command = [*launch.mpirun(count), *COMMAND, *sys.argv[1:]]
        # This process becomes the launcher, so that whatever ends it ends the ranks.
        os.execv(command[0], command)
    as_rank(lead, ranks)
