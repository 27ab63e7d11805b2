import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture(scope="session")
def script():
    """The functions of a benchmark, by its name."""

    def loaded(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(BENCHMARKS)
            return SimpleNamespace(**runpy.run_path(str(BENCHMARKS / f"{name}.py")))

    return loaded
