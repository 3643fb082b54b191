"""The programs that define the interface run unchanged."""

from pathlib import Path

import pytest

CONTRACT = Path(__file__).parents[2] / "shared" / "contract"

pytestmark = pytest.mark.skipif(not CONTRACT.is_dir(), reason="../shared/contract is absent")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ["first_world.py", "element_kinds.py", "crowd.py", "own_crowd.py"])
def test_program_runs(run_python, name, threads):
    assert run_python(CONTRACT / name, NUMBA_NUM_THREADS=threads).splitlines()[-1] == "ok"


@pytest.mark.parametrize("name", ["spaces.py", "relations.py", "messages.py"])
def test_a_program_of_entities_that_interact_runs(run_python, name):
    assert run_python(CONTRACT / name).splitlines()[-1] == "ok"


@pytest.mark.parametrize("name", ["element_kinds.py", "messages.py"])
def test_program_runs_with_the_jit_off(run_python, name):
    assert run_python(CONTRACT / name, NUMBA_DISABLE_JIT=1).splitlines()[-1] == "ok"
