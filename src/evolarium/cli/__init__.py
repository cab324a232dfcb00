"""The `evolarium` command. Each subcommand imports what it needs, so that the quick ones stay quick."""

import logging
import os
import sys
import traceback
from importlib.metadata import version
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from ..errors import BAD_INPUT, DONE, FAILED, REFUSALS, STOPPED, NotVerified
from ..mpi.pool import Stopped, TaskFailed, leave
from . import export, grn, report, ribosome, runs, serann, status, sweep, verify

app = App(
    name="evolarium",
    help="Run in-silico evolution experiments into reproducible archives.",
    version=lambda: version("evolarium"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(runs.list_experiments, name="list")
app.command(runs.show)
app.command(runs.run)
app.command(sweep.sweep)
app.command(status.status)
app.command(verify.verify)
app.command(report.report)
app.command(serann.assay)
app.command(serann.fork)
app.command(serann.ancestors)
app.command(export.export)
app.command(ribosome.app)
app.command(grn.app)


def execute(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        app(arguments, print_error=False, exit_on_error=False)
    except (*REFUSALS, CycloptsError) as error:
        return _complain(error, BAD_INPUT)
    except Stopped as reason:
        return _complain(f"{reason}. The same command resumes from the last commit.", STOPPED)
    except KeyboardInterrupt:
        return _complain("interrupted.", STOPPED)
    except (TaskFailed, NotVerified, OSError) as error:
        return _complain(error, FAILED)
    except Exception:
        return _complain(traceback.format_exc(), FAILED)
    return DONE


def main() -> NoReturn:
    # A copy, because descriptor 2 is silenced while TensorFlow loads on another thread.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    sys.stdout = os.fdopen(1, "w", buffering=1, encoding="utf-8", errors="surrogateescape", closefd=False)
    # Keras imports it too, so every rank would remark on a home folder that cannot be written.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    status = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
        status = leave(status)
    finally:
        # An abandoned task may still be inside a compiled call, which Python's own shutdown would crash on.
        os._exit(status)


def _complain(message: object, status: int) -> int:
    print(f"evolarium: {message}", file=sys.stderr, flush=True)
    return status
