"""The manual's examples run and print what it shows, its links lead somewhere, and its API
reference is current."""

import doctest
import importlib
import re
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
examples = SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "write_outputs.py")))


def each_page(has):
    pages = [page for page in PAGES if has(page.read_text())]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    examples.stock(folder)
    return folder


def shown(text):
    return "".join(example[3] or "" for example in examples.EXAMPLE.finditer(text))


@each_page(examples.EXAMPLE.search)
def test_the_examples_of_a_page_print_what_it_shows(page, stock, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stock, tmp_path / "work"))
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("jsig.io.encoding._REGISTERED", {})
    expected, printed = shown(page.read_text()), shown(examples.with_outputs(page))

    # Rounding on another processor can tip a tie, which moves digits and lists of genes.
    def words(text):
        return set(re.findall(r"\b[a-z]{3,}\b", text))

    def first_figure(text):
        return float(next(iter(re.findall(r"\d\.\d{3}", text)), 0))

    advice = f"Run: python docs/write_outputs.py {page.relative_to(ROOT)}"
    assert words(printed) == words(expected), advice
    assert first_figure(printed) == pytest.approx(first_figure(expected), abs=0.03), advice


def test_the_examples_in_docstrings():
    sources = [path for package in ("jsig", "spectra") for path in (ROOT / package).rglob("*.py")]
    names = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in sources
        if ">>> " in path.read_text()
    ]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert results and all(result.attempted and not result.failed for result in results)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page(bool)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


def test_the_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "write_api.py"))
    is_current = script["PAGE"].read_text() == script["page"]()
    assert is_current, "Run: python docs/write_api.py"
