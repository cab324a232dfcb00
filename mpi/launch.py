"""What the launcher says about this process, and how to start ranks where there is no launcher."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

RANK_BYTES = 2 * 2**30

_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
_LOCAL_RANKS = ("MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")


class LaunchError(ValueError):
    """The ranks cannot be started as asked."""


def _first(names: tuple[str, ...]) -> int | None:
    return next((int(os.environ[name]) for name in names if name in os.environ), None)


def launched_ranks() -> int | None:
    """How many ranks a launcher started, or None outside one."""
    # A Slurm step of one task is often just an interactive shell.
    tasks = _first(("SLURM_STEP_NUM_TASKS",))
    return _first(_SIZES) or (tasks if tasks != 1 else None)


def visible_gpus() -> list[str]:
    """The GPUs that this process may use, as CUDA names them."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return list(gpu_models())
    return [name for name in map(str.strip, listed.split(",")) if name not in ("", "-1", "NoDevFiles")]


def gpu_models() -> dict[str, str]:
    """The model of each of this machine's GPUs, by UUID."""
    if not shutil.which("nvidia-smi"):
        return {}
    query = ["nvidia-smi", "--query-gpu=uuid,name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return {} if answer.returncode else dict(line.split(", ", 1) for line in answer.stdout.splitlines())


def gpus_in_use() -> list[str]:
    """The models of GPU here, unless this process may use none."""
    return sorted(set(gpu_models().values())) if visible_gpus() else []


def bind() -> None:
    """Give this rank one GPU, if there is any, and one compute thread. Call it before NumPy or TensorFlow load."""
    if gpus := visible_gpus():
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[(_first(_LOCAL_RANKS) or 0) % len(gpus)]
    one_thread()


def one_thread() -> None:
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"


def local_ranks(asked: int | None, uses_gpu: bool = True) -> int:
    """How many ranks to start here: as asked, else one a GPU, else one a core that memory allows."""
    import psutil

    memory = psutil.virtual_memory()
    if asked is not None:
        most = max(2, 2 * memory.total // RANK_BYTES)
        if not 1 <= asked <= most:
            raise LaunchError(f"ranks must be from 1 to {most} here (one for each GiB of memory), not {asked}")
        return asked
    from dask.system import CPU_COUNT

    fit = min(memory.available, *_container_limits()) // RANK_BYTES
    return (uses_gpu and len(visible_gpus())) or max(1, min(CPU_COUNT, fit))


def _container_limits() -> list[int]:
    paths = (Path("/sys/fs/cgroup", name) for name in ("memory.max", "memory/memory.limit_in_bytes"))
    limits = (path.read_text().strip() for path in paths if path.exists())
    return [2**62, *(int(limit) for limit in limits if limit.isdigit())]


def mpirun(ranks: int) -> list[str]:
    """The start of a command that runs `ranks` ranks on this machine, even inside a batch allocation."""
    program = shutil.which("mpiexec.hydra", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec.hydra")
    if program is None:
        raise LaunchError("MPICH's mpiexec was not found: start the run with your own mpirun, or use one rank")
    return [program, "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1", "-n", str(ranks)]
