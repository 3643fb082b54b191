"""Settings and fixtures for the whole suite."""

import gc
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numba
import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parents[1]
# Each has one test that takes half a minute or more. Begun late, it would leave the other workers idle.
LONGEST = (ROOT / "tests/systems/view/notebook/test_in_jupyterlab.py", ROOT / "tests/systems/view/test_in_a_browser.py")

# There is no deadline, because the first example may have to compile.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# Both save time: idle BLAS threads spin on the cores that other workers need, and Numba keeps millions of objects.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)

# A background job ignores Ctrl-C, and would pass that on to the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path not in LONGEST)


@pytest.fixture(scope="module", autouse=True)
def _set_old_objects_aside():
    """Libraries and compiled code stay to the end, so each later collection would search them for nothing."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def two_threads():
    """Skips where Numba has only one thread."""
    if numba.config.NUMBA_NUM_THREADS < 2:
        pytest.skip("Numba has one thread here")
    return 2


@pytest.fixture
def run_python(tmp_path):
    """Runs a file, or the text of a program, in a new interpreter with these variables set, and gives its output."""

    def run(program, **variables):
        if isinstance(program, str):
            text, program = textwrap.dedent(program), tmp_path / "program.py"
            program.write_text(text)
        paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        environment = os.environ | {"PYTHONPATH": paths, "MPLBACKEND": "Agg"}
        environment |= {name: str(value) for name, value in variables.items()}
        done = subprocess.run(
            [sys.executable, program], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run
