"""Every Python example in the manual runs: a page at a time, in an empty folder."""

import inspect
import re
import sys
import types
from pathlib import Path

import pytest

import sco

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    text = page.read_text(encoding="utf-8")
    for found in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        # Blank lines in front make a traceback point at the page's own line.
        yield "\n" * text.count("\n", 0, found.start(1)) + found[1]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for code in examples(page):
        exec(compile(code, str(page), "exec"), vars(script))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name_with_its_parameters():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    for name in dir(sco):
        assert re.search(rf"`{name}[`(]", text), name
    for name, listed in re.findall(r"`(\w+)\((.*?)\)`", text):
        if name in dir(sco):
            parameters = re.findall(r"(?:^|, )(\w+)", listed)
            assert parameters == list(inspect.signature(getattr(sco, name)).parameters), name
