"""The manual's code runs, its links lead somewhere, and its API reference is current."""

import doctest
import importlib
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import jsig.cli
import spectra
from spectra.reading.openms import pyopenms

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")
GENES = ["TP53", "MYC", *(f"G{number}" for number in range(56)), "ACTB", "GAPDH"]


def blocks(page, language):
    """Each block with as many lines before it as on the page, for tracebacks."""
    text = page.read_text()
    found = (match for match in FENCED.finditer(text) if match[1] == language)
    return ["\n" * text.count("\n", 0, match.start(2)) + match[2] for match in found]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    words = (shlex.split(line.partition(" > ")[0], comments=True) for line in lines)
    return [own[1:] for own in words if own and Path(own[0]).name == "jsig"]


def each_page(has):
    pages = [page for page in PAGES if has(page)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


def write_cohort(matrix, sheet, size, seed):
    """Raw intensities of a normal and a tumour sample from each patient."""
    rows = np.arange(size)
    logs = np.random.default_rng(seed).normal(np.linspace(7, 12, len(GENES)), 0.5, (size, 60))
    logs[rows % 2 == 1, :6] += [0.7, -0.7] * 3
    samples = pd.Index([f"s{seed}{row:02}" for row in rows], name="sample")
    pd.DataFrame(np.exp2(logs), samples, GENES).T.to_csv(matrix, sep="\t", index_label="gene")
    columns = {
        "label": np.where(rows % 2, "tumour", "normal"),
        "patient": [f"p{row // 2}" for row in rows],
        "centre": np.where(rows < size // 2, "north", "south"),
    }
    pd.DataFrame(columns, samples).to_csv(sheet, sep="\t")


def write_mzml(path, spectrum):
    oms = pyopenms()
    scan, experiment = oms.MSSpectrum(), oms.MSExperiment()
    scan.set_peaks((np.array(spectrum.mz), np.array(spectrum.intensity)))
    experiment.addSpectrum(scan)
    oms.MzMLFile().store(str(path), experiment)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """The files that the pages name."""
    folder = tmp_path_factory.mktemp("stock")
    write_cohort(folder / "expression.tsv.gz", folder / "samples.tsv", 40, seed=0)
    write_cohort(folder / "external.tsv.gz", folder / "external_samples.tsv", 20, seed=1)
    write_cohort(folder / "new_patients.tsv", folder / "new_samples.tsv", 3, seed=2)
    described = pd.DataFrame({"feature": GENES, "description": [f"about {g}" for g in GENES]})
    described.to_csv(folder / "features.tsv.gz", sep="\t", index=False)

    truth = spectra.simulate(14, n_peaks=15, resolution=300, mz_range=(2000, 3000))
    write_mzml(folder / "a01.mzML", truth.spectra[-2])
    write_mzml(folder / "new.mzML", truth.spectra[-1])
    (folder / "study").mkdir()
    for spectrum in truth.spectra[:-2]:
        write_mzml(folder / "study" / f"{spectrum.name}.mzML", spectrum)
    names = truth.labels.index[:-2]
    sheet = {"sample": names, "file": names + ".mzML", "label": truth.labels[:-2], "subject": names}
    pd.DataFrame(sheet).to_csv(folder / "study" / "samples.tsv", sep="\t", index=False)
    return folder


@pytest.fixture
def in_stocked_folder(stock, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stock, tmp_path / "work"))
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("jsig.io.encoding._REGISTERED", {})


@each_page(lambda page: blocks(page, "python"))
def test_the_python_of_a_page_runs(page, in_stocked_folder):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)


def test_the_commands_of_getting_started_run(in_stocked_folder, capsys):
    for arguments in commands(ROOT / "docs" / "getting-started.md"):
        with pytest.raises(SystemExit) as leaving:
            jsig.cli.main(arguments)
        printed = capsys.readouterr()
        assert leaving.value.code == 0 and printed.out, printed.err


@each_page(commands)
def test_the_commands_of_a_page_have_flags_that_exist(page):
    known = typer.main.get_command(jsig.cli.app).commands
    for name, *arguments in commands(page):
        if "--help" not in [name, *arguments]:
            known[name].make_context(name, arguments)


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
