import gc
import os
from pathlib import Path

import jax
import jaxlib.version
import pytest

from jsig.engine.compiling import forget_programs

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

# Each of these flags shortens compiling on its own version, and would abort on another.
if jaxlib.version.__version__.startswith("0.10."):
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")
elif jaxlib.version.__version__.startswith("0.12."):
    os.environ.setdefault("XLA_FLAGS", "--xla_disable_hlo_passes=fusion-wrapper")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets beside the checkout."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets in ../shared/data are absent")
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """One for all workers, and not the user's. A test that patches a learner must turn it off."""
    root = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        is_worker = "PYTEST_XDIST_WORKER" in os.environ
        patch.setenv("JSIG_CACHE", str((root.parent if is_worker else root) / "cache"))
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_compilation(tmp_path_factory):
    """On data this small, nearly all the time goes to compiling."""
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # for subprocesses
    jax.config.update("jax_disable_most_optimizations", True)
    jax.config.update("jax_traceback_in_locations_limit", 0)
    gc.set_threshold(200_000, 20, 100)
    jax.config.update("jax_compilation_cache_dir", str(tmp_path_factory.mktemp("programs")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@pytest.fixture(scope="module", autouse=True)
def release_compiled_programs():
    """Each compiled program holds memory maps, of which a process may have only so many."""
    yield
    jax.clear_caches()
    forget_programs()
