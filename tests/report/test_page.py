import html.parser
import json
import os
import shutil
import subprocess

import pandas as pd
import pytest

import jsig
from jsig.cli import main
from tests import cohorts
from tests.report.hostile import BATCH, FORMULA, MARKUP, X, Y

pytestmark = pytest.mark.xdist_group("report")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.ids, self.texts = [], [], [], {}
        self.feed(source)
        self.paragraphs = " ".join(self.texts["p"])

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        if data.strip():
            self.texts.setdefault(self.tags[-1], []).append(data)

    def assert_inert_and_self_contained(self):
        assert not {"script", "b", "i", "u", "link", "iframe"} & set(self.tags)
        assert self.links and all(link.startswith(("#", "data:")) for link in self.links)
        assert {MARKUP, FORMULA} <= set(self.texts["th"]) & set(self.texts["text"])


@pytest.fixture(scope="module")
def full_page(found, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    apart = {"comparison", "result", "path", "survival", "values", "panel", "by_batch"}
    apart |= {"external", "decision_curve", "components", "layers", "cohort"}
    extras = {name: found[name] for name in found.keys() - apart}
    jsig.write_report(found["result"], path, title=MARKUP, x=X, y=Y, **extras)
    return path


def test_the_page_leads_with_the_answer_and_ends_with_methods_seed_and_versions(found, full_page):
    page, result = Page(full_page.read_text("utf-8")), found["result"]
    page.assert_inert_and_self_contained()
    assert page.texts["h1"] == [MARKUP] and len(set(page.ids)) == len(page.ids)
    assert (page.texts["h2"][0], page.texts["h2"][-1]) == ("The answer", "Methods")
    assert all(f"{share:.3f}" in page.texts["p"][0] for share in (result.error, *result.interval))
    assert page.texts["p"][-1].startswith("Seed: 0. Versions: jsig ")
    assert "not thereby a biomarker" in page.paragraphs and "Bates" in page.paragraphs


def test_the_page_opens_offline_in_chromium(full_page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not on PATH")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    offline = [f"--user-data-dir={tmp_path}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, *FLAGS, *as_root, *offline, "--enable-logging=stderr", "--dump-dom"]
    done = subprocess.run(
        [*command, full_page.as_uri()], check=True, capture_output=True, encoding="utf-8"
    )
    page = Page(done.stdout)
    page.assert_inert_and_self_contained()
    assert page.tags.count("svg") == Page(full_page.read_text("utf-8")).tags.count("svg") >= 10
    # A blocked request or a malformed picture is reported on the console.
    assert "CONSOLE" not in done.stderr


def test_a_comparison_leads_with_the_price_of_picking_and_adjusts_the_p_value(found, tmp_path):
    compared, test = found["comparison"], found["permutation"]
    jsig.write_report(compared, tmp_path / "a", permutation=dict.fromkeys(compared.results, test))
    page = Page((tmp_path / "a").read_text("utf-8"))
    assert f"{compared.reported.error:.3f}" in page.texts["p"][0] and "b" not in page.tags
    assert f"{2 * test.p_value:.3g} allowing for 2 learners" in page.paragraphs
    assert "not clearly better than chance" in page.paragraphs


def test_a_test_set_with_three_classes_is_reported_as_conditional(tmp_path):
    train, test = (cohorts.named(*cohorts.gaussian((10, 10, 10), seed=seed)) for seed in (0, 1))
    signature = jsig.fit(jsig.chain(jsig.top_k("f", k=5), jsig.pam()), *train)
    result = jsig.evaluate(signature, *test)
    jsig.write_report(result, tmp_path / "a", signature=signature)
    page = Page((tmp_path / "a").read_text("utf-8"))
    assert f"In this test set, the error is {result.error:.3f}" in page.texts["p"][0]
    assert "unconditional" not in page.paragraphs and set(result.classes) <= set(page.texts["text"])


@pytest.fixture
def validate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.T.to_csv("x.tsv", sep="\t", index_label="gene")
    pd.DataFrame({"label": Y, "centre": BATCH, "day": Y}).to_csv("s.csv", index_label="sample")

    def run(flags):
        with pytest.raises(SystemExit) as leaving:
            main(f"validate x.tsv --samples s.csv --folds 3 --repeats 1 {flags}".split())
        return leaving.value.code, *capsys.readouterr()

    return run


def test_validate_prints_json_and_writes_the_same_figures_to_the_page(validate, tmp_path):
    flags = "--batch centre --seed 4 --permutations 19 --bootstrap 20 --json --report out.html"
    status, out, _ = validate(flags)
    whole, page = json.loads(out), Page((tmp_path / "out.html").read_text("utf-8"))
    found = whole["learners"]["pam"]
    assert status == 0 and found["permutation_test"]["observed"] == pytest.approx(found["error"])
    assert found["bootstrap"]["replicates"] == 20 and not whole["confounding"]["predicts_label"]
    page.assert_inert_and_self_contained()
    assert f"(p = {found['p_value']:.3g})" in page.paragraphs and "Seed: 4." in page.paragraphs
    assert f"held out, the error is {found['leave_one_batch_out']['error']:.3f}" in page.paragraphs
    assert {"Is it the batch?", "Curves"} <= set(page.texts["h2"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--batch day --permutations 19 --report out.html", "The batch fixes the label"),
        ("--report absent/out.html", "absent"),
        ("--report x.tsv", "x.tsv"),
    ],
)
def test_a_refused_run_writes_nothing(validate, tmp_path, flags, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = validate(flags)
    assert (status, out) == (2, "") and message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
