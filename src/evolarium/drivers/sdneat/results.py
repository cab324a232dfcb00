"""All the runs' results, which rank 0 holds, and writes anew at each commit."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...archive.writer import Writer
from ...model.sdneat import Interface
from ...model.sdneat.evolution import Record
from ...model.sdneat.network import FIELDS
from .settings import Settings
from .variables import VARIABLES
from .worker import Advance, Key

_PER_RUN = [variable for variable in VARIABLES if variable.dimensions[:2] == ("method", "run")]
_BLOCK_BYTES = 32 * 2**20


class Results:
    def __init__(self, settings: Settings, archive: Writer) -> None:
        self._settings = settings
        self.sizes = {"method": len(settings.methods), "run": settings.runs, "generation": settings.generations}
        self._arrays = {variable.name: archive.read(variable.name) for variable in _PER_RUN}
        self._resize(gene=self._arrays["champion_weight"].shape[2])
        file, ends = archive.read("checkpoints/file"), np.cumsum(self._arrays["checkpoint_bytes"])
        parts = zip(np.ndindex(self._arrays["solved"].shape), np.split(file, ends[:-1]), strict=True)
        self.checkpoints: dict[Any, bytes] = {key: part.tobytes() for key, part in parts if len(part)}

    def is_over(self, key: Key) -> bool:
        return bool(self._arrays["solved"][key] or self._arrays["n_generations"][key] == self._settings.generations)

    def absorb(self, advance: Advance) -> None:
        arrays, key, genes = self._arrays, advance.key, advance.champion
        if len(genes) > self.sizes["gene"]:
            self._resize(gene=len(genes))
        first = arrays["n_generations"][key]
        for name, values in zip(Record._fields, zip(*advance.records, strict=True), strict=True):
            arrays[name][key][first : first + len(values)] = values
        for name in FIELDS:
            row = arrays[f"champion_{name}"][key]
            row[: len(genes)], row[len(genes) :] = genes[name], _blank(f"champion_{name}", row.dtype)
        for name, value in (advance.outcome | {"checkpoint_bytes": len(advance.checkpoint)}).items():
            arrays[name][key] = value
        self.checkpoints[key] = advance.checkpoint

    def done(self) -> int:
        """In generations, where a solved run counts as having had them all."""
        return int(np.where(self._arrays["solved"], self._settings.generations, self._arrays["n_generations"]).sum())

    def line(self) -> str:
        solved, generations = self._arrays["solved"], self._arrays["n_generations"]
        over = (solved | (generations == self._settings.generations)).sum()
        counts = ", ".join(f"{name} {row.sum()}" for name, row in zip(self._settings.methods, solved, strict=True))
        line = f"{over:,} of {solved.size:,} runs over; solved: {counts}"
        return f"{line}; best fitness {np.nanmax(self._arrays['champion_fitness']):.4g}" if generations.any() else line

    def replacements(self, interface: Interface) -> Mapping[str, Iterable[Any]]:
        # Champions may shrink, and the archive must not depend on what they were at earlier commits.
        self._resize(gene=max(1, int((self._arrays["champion_innovation"] >= 0).sum(axis=2).max())))
        coordinates = {name: np.arange(self.sizes[name]) for name in ("run", "generation")}
        network = {f"network/{name}": [value] for name, value in interface._asdict().items()}
        whole = self._arrays | coordinates | network | {"method": self._settings.methods}
        return {name: [values] for name, values in whole.items()} | {"checkpoints/file": self._checkpoint_blocks()}

    def _checkpoint_blocks(self) -> Iterable[np.ndarray]:
        block = bytearray()
        for key in sorted(self.checkpoints):
            block += self.checkpoints[key]
            if len(block) >= _BLOCK_BYTES:
                yield np.frombuffer(block, np.uint8)
                block = bytearray()
        yield np.frombuffer(block, np.uint8)

    def _resize(self, gene: int) -> None:
        self.sizes["gene"] = gene
        for variable in _PER_RUN:
            old, shape = self._arrays[variable.name], tuple(self.sizes[name] for name in variable.dimensions)
            if old.shape != shape:
                common = tuple(slice(min(sizes)) for sizes in zip(old.shape, shape, strict=True))
                self._arrays[variable.name] = new = np.full(shape, _blank(variable.name, old.dtype), old.dtype)
                new[common] = old[common]


def _blank(name: str, dtype: np.dtype) -> float:
    return np.nan if dtype.kind == "f" else -1 if name == "champion_innovation" else 0
