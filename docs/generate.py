"""Write the parts of the manual that come from the code, each between `<!-- KIND SYSTEM -->` and `<!-- end -->`."""

import re
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

from evolarium.drivers.serann.variables import INHERITED, assay_variables
from evolarium.experiments import toml_value

PAGES = sorted(Path(__file__).parent.glob("*.md"))
_LIMITS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
_GROUPS = {"assay": assay_variables("assay"), "inherited": INHERITED}


def module(system, name):
    return import_module(f"evolarium.drivers.{system}.{name}")


def variables(system):
    """One row for each declaration. A variable that all five of GRN's groups share loses its group."""
    groups = {}
    for v in _GROUPS.get(system) or module(system, "variables").VARIABLES:
        groups.setdefault((v.name.rpartition("/")[2], v.dimensions, v.dtype, v.description), []).append(v.name)
    yield from ("| Variable | Dimensions | Type | Meaning |", "| --- | --- | --- | --- |")
    for (name, dimensions, dtype, description), names in groups.items():
        label = ", ".join(f"`{each}`" for each in ([name] if len(names) == 5 else names))
        yield f"| {label} | {', '.join(dimensions)} | {dtype} | {description} |"


def invariants(system):
    return (f"- {rule}" for rule in module(system, "checks").INVARIANTS)


def settings(system):
    yield from ("| Setting | Default | Limits | Meaning |", "| --- | --- | --- | --- |")
    yield from _rows(module(system, "settings").Settings, "")


def _rows(model, prefix):
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _rows(type(field.default), f"{prefix}{name}.")
        elif name != "system":
            default = "required" if field.is_required() else f"`{toml_value(field.default)}`"
            bounds = ((sign, getattr(rule, key, None)) for rule in field.metadata for key, sign in _LIMITS.items())
            limits = ", ".join(f"{sign} {value:,.10g}" for sign, value in bounds if value is not None)
            default = default if len(default) < 40 else "see `show`"
            yield f"| `{prefix}{name}` | {default} | {limits} | {field.description} |"


def up_to_date(text):
    writers = {"variables": variables, "invariants": invariants, "settings": settings}

    def block(match):
        return "\n".join([f"<!-- {match[1]} {match[2]} -->", "", *writers[match[1]](match[2]), "", "<!-- end -->"])

    return re.sub(r"<!-- (\w+) (\w+) -->.*?<!-- end -->", block, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(up_to_date(page.read_text("utf-8")), "utf-8")
