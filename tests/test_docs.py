import re
from pathlib import Path

import pytest

from docs import generate

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)
def test_generated_tables_are_up_to_date_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert text == generate.up_to_date(text), "run `make docs`"
    assert [link for link in re.findall(r"\]\(([\w./-]+)[#)]", text) if not (page.parent / link).exists()] == []


def test_the_tutorial_prints_what_it_shows(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    text, names = (ROOT / "docs" / "tutorial.md").read_text("utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    assert capsys.readouterr().out.split() == "".join(re.findall(r"```text\n(.*?)```", text, re.DOTALL)).split() != []
