"""Interruptions, and outputs that are refused before any work."""

import signal
import subprocess
import sys

import pytest

from jsig.cli import main

# Ctrl-C arrives where Python would garble or swallow it.
INTERRUPTED = """
import os, signal, sys, time

def interrupt(*_):
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(60)

class Importing:
    def find_spec(self, name, *_):
        if name == "pandas":
            interrupt()

class Collected:
    __del__ = interrupt

def swallowed():
    try:
        interrupt()
    except BaseException:
        time.sleep(60)

signal.signal(signal.SIGINT, signal.default_int_handler)
from jsig.cli import main, process
{}
"""


@pytest.mark.parametrize(
    "code",
    [
        "sys.meta_path.insert(0, Importing()); main()",
        "process.take_over(); Collected()",
        "process.take_over(); swallowed()",
    ],
)
def test_ctrl_c_is_never_swallowed_and_leaves_no_traceback(code):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED.format(code)], capture_output=True)
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, b"")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train x.tsv --learner pam --out other.tsv", "not be the .tsv file"),
        ("train x.tsv --learner pam --out other.txt", "exists and is not a signature"),
        ("panel x.tsv --size 2 --out other.txt", "exists and is not a signature"),
        ("validate x.tsv --report other.tsv", "not be the .tsv file"),
        ("validate x.tsv --feature-table other.jsig", "not be the .jsig file"),
        ("show a.jsig --weights other.xlsx", "not be the .xlsx file"),
    ],
)
def test_an_output_does_not_replace_a_file_of_another_kind(
    tmp_path, monkeypatch, capsys, command, message
):
    monkeypatch.chdir(tmp_path)
    (other := tmp_path / command.split()[-1]).write_text("gene\ts1\n")
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert message in capsys.readouterr().err and other.read_text() == "gene\ts1\n"
