"""What is at a path before jsig writes there, and what its name promises."""

import gzip
import os
import stat

import numpy as np
import pandas as pd
import pytest

from jsig.io.writing import (
    require_fit_for_page,
    require_fit_for_signature,
    require_writable,
    table_text,
    write_table,
)

TABLE = pd.DataFrame({"weight": [1.5]}, pd.Index(["g"], name="feature"))
TEXT = "feature\tweight\ng\t1.5\n"


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        require_writable([pipe], [])
        require_fit_for_signature(pipe)
        write_table(TABLE, pipe)
        assert reader.read() == TEXT
    assert pipe.is_fifo()


@pytest.mark.parametrize("target_exists", [True, False])
def test_a_link_is_followed(tmp_path, target_exists):
    (link := tmp_path / "link.tsv").symlink_to(target := tmp_path / "target.tsv")
    if target_exists:
        target.write_text("old")
    write_table(TABLE, link)
    assert link.is_symlink() and target.read_text() == TEXT
    with pytest.raises(ValueError, match="also an input"):
        require_writable([link], [target])


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_keeps_its_mode(write, mode):
    (path := write("w.tsv", "old")).chmod(mode)
    write_table(TABLE, path)
    assert stat.S_IMODE(path.stat().st_mode) == mode and path.read_text() == TEXT
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["w.xlsx", "w.XLS", "w.parquet", "w.jsig", "w.html", "w.tsv.zip"])
def test_a_table_is_not_written_under_another_formats_name(tmp_path, name):
    with pytest.raises(ValueError, match="that its name says"):
        write_table(TABLE, tmp_path / name)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["cohort.tsv", "cohort.csv.gz", "cohort.xlsx", "x.gz"])
@pytest.mark.parametrize("check", [require_fit_for_signature, require_fit_for_page])
def test_neither_a_signature_nor_a_page_takes_a_tables_name(tmp_path, check, name):
    with pytest.raises(ValueError, match="that its name says"):
        check(tmp_path / name)


@pytest.mark.parametrize("name", ["x.tsv", "x.csv.gz"])
@pytest.mark.parametrize("gap", [1.0, np.nan])
def test_a_large_matrix_is_written_as_a_small_one_is(tmp_path, name, gap):
    values = np.random.default_rng(0).lognormal(0, 20, (300, 200))
    values[7, 7] = gap
    table = pd.DataFrame(values, ["=1+1", 'a,"b"', "50%", *map(str, range(297))])
    write_table(table, tmp_path / name)
    with (gzip.open if "gz" in name else open)(tmp_path / name, "rt") as file:
        assert file.read() == table_text(table, "," if "csv" in name else "\t")
