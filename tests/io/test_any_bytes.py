"""Whatever a file holds, reading it gives a result or an error that jsig worded itself."""

import random
import re
import traceback
from pathlib import Path

import pytest

import jsig
from jsig.io.manifest import read_manifest
from tests.io import test_counts, test_formats, test_proteins, test_tables

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

PACKAGE = Path(jsig.__file__).parent
ROUNDS = 50
SEEDS = {
    "matrix.tsv": test_tables.MATRIX,
    "rows.csv": 'sample,label,g,h\ns1,a,1.5,"2,000"\ns2,b,3,4\n',
    "pam.txt": "||1|2\n||s1|s2\n||a|b\ng|one|1.5|2\nh|two|3|4\n",
    "x.gct": test_formats.GCT,
    "three.gct": "#1.3\n2|2|1|1\nid|entrez|a|b\ndose|-666|1|2\ng|7|1.5|-666\nh|8|3|4\n",
    "x.res": test_formats.RES,
    "x.arff": test_formats.ARFF,
    "series.txt": test_formats.SERIES,
    "x.soft": test_formats.DATASET,
    "proteinGroups.txt": "Protein IDs|Intensity|Intensity L A|Intensity H A|Reverse\n"
    "P1|3|1|2|\nP2|7|0|7|\nREV__P3|1|1|0|+\n",
    "featurecounts.txt": test_counts.COMMENT + test_counts.FEATURECOUNTS,
    "htseq.txt": "G1|40|7\nG2|60|0\n__no_feature|900|0\n",
    **{
        f"library{at}.txt": text.format(40, 60)
        for at, text in enumerate(dict.fromkeys(test_counts.ONE_EACH.values()))
    },
    "pg_matrix.tsv": f"Protein.Group|Genes|{test_proteins.RUNS}\nP1|A|10.5|\nP2|B|0|30.5\n",
    "report.tsv": test_proteins.REPORT,
    "npx.csv": test_proteins.NPX,
    "explore.csv": test_proteins.EXPLORE_HT,
    "x.adat": test_proteins.ADAT,
    "sheet.csv": "sample,time,event\ns1,1.5,1\ns2,340,0\ns10,12,dead\n",
    "sheet.cls": "3 2 1\n# a b\n0 0 1\n",
    "study.toml": 'learners = ["pam"]\nfolds = 5\n[[dataset]]\ndata = "x.tsv"\nlog = true\n',
}
PIECES = [
    *(bytes([byte]) for byte in b"\t\n\r ,;|\"'#%{}@!^=.-0\\\0\xff"),
    *(word.encode() for word in ["", "NA", "inf", "1e999", "1,234", "Total", "label", "²", "٣"]),
    b"9" * 5000,
]


def damaged(content, rng):
    """Cells, separators and lines are lost, doubled, swapped or replaced, or the file is cut."""
    for _ in range(rng.choice([1, 1, 2, 6])):
        parts = re.split(rng.choice([rb"([\t\n ,;])", rb"(?<=\n)", rb"(?s)(?<=.)"]), content)
        at, other = rng.randrange(len(parts)), rng.randrange(len(parts))
        parts[at : at + 1] = rng.choice(
            [[], [parts[at]] * 2, [parts[other]], *[[rng.choice(PIECES)]] * 3]
        )
        content = b"".join(parts[: at + 1] if rng.random() < 0.1 else parts)
    return content


def read(path, matrix, sheet):
    if path.suffix == ".toml":
        return read_manifest(path)
    if path.name == "sheet.csv":
        return jsig.read(matrix, path, time="time", event="event")
    if path.name == "sheet.cls":
        return jsig.read(matrix, path)
    x, _ = jsig.read(path, sheet)
    assert x.size and x.index.is_unique and x.columns.is_unique and (x.dtypes == "float64").all()
    return x


def is_own(error):
    last = traceback.extract_tb(error.__traceback__)[-1]
    return Path(last.filename).is_relative_to(PACKAGE) and last.line.startswith("raise")


@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_is_read_or_refused(write, name):
    matrix, path = write("clean.tsv", test_tables.MATRIX), write(name, SEEDS[name])
    read(path, matrix, None)
    rng, clean = random.Random(name), path.read_bytes()
    for round_ in range(ROUNDS):
        content = rng.randbytes(80) if round_ % 25 == 0 else damaged(clean, rng)
        path.write_bytes(content)
        try:
            read(path, matrix, test_proteins.SHEET if round_ % 4 == 0 else None)
        except Exception as error:
            assert isinstance(error, ValueError) and is_own(error), content
