from importlib import import_module
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


def variable_table(system):
    """One row for each declaration. A variable that all five of GRN's groups share loses its group."""
    groups = {}
    for v in import_module(f"evolarium.drivers.{system}.variables").VARIABLES:
        groups.setdefault((v.name.rpartition("/")[2], v.dimensions, v.dtype, v.description), []).append(v.name)
    rows = ["| Variable | Dimensions | Type | Meaning |", "| --- | --- | --- | --- |"]
    for (name, dimensions, dtype, description), names in groups.items():
        label = ", ".join(f"`{each}`" for each in ([name] if len(names) == 5 else names))
        rows.append(f"| {label} | {', '.join(dimensions)} | {dtype} | {description} |")
    return "\n".join(rows)


@pytest.mark.parametrize("system", ["serann", "grn"])
def test_the_docs_list_the_variables_as_they_are_declared(system):
    table = variable_table(system)
    assert f"\n{table}\n\n" in (DOCS / "archive.md").read_text(), f"docs/archive.md should have:\n{table}"
