"""How long a program waits before its first step, beside the least that any Numba program waits."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Result, at_most
from benchmarks.timing import best_of, seconds

ROOT = Path(__file__).parents[1]
FIRST_WORLD = ROOT.parent / "shared" / "contract" / "first_world.py"
LEAST_PROGRAM = """
import numba, numpy
@numba.njit(parallel=True, cache=True)
def increment(values):
    for i in numba.prange(len(values)):
        values[i] += 1
increment(numpy.zeros(100))
"""
RELEASE = "8e5233b"  # The last commit that hashed every processor again for each new world.
NEW_WORLD_PROGRAM = """
import timeit
import ecs

kinds = [type(f"Kind{i}", (ecs.Fragment,), {"__annotations__": {"x": ecs.f32, "y": ecs.f32}}) for i in range(20)]

def make(number):
    def follow(own: ecs.Write[kinds[number]], other: kinds[number - 1], time: ecs.Time):
        own.x += other.y * time.dt
    return ecs.processor(follow, name=f"follow {number}")

processors = [make(number) for number in range(20)]
print(min(timeit.repeat(lambda: ecs.World().add_processors(*processors), number=1, repeat=30)))
"""


def new_world(folder: Path) -> Iterator[Result]:
    """Each side runs in a process of its own, whose first world compiles the processors."""
    archive = subprocess.run(["git", "archive", RELEASE, "ecs"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        print("Skipped a new world: it needs the project's git history", file=sys.stderr)
        return
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder / "release", filter="data")

    def milliseconds(root: Path) -> float:
        environment = os.environ | {"PYTHONPATH": str(root), "JOSTLE_CACHE_DIR": str(folder / "worlds")}
        command = [sys.executable, "-c", NEW_WORLD_PROGRAM]
        return 1e3 * float(subprocess.run(command, env=environment, cwd=folder, check=True, capture_output=True).stdout)

    ours, before = best_of(2, lambda: milliseconds(ROOT), lambda: milliseconds(folder / "release"))
    yield Result("A new world with 20 known processors", ours, f"Jostle at {RELEASE}", before, "ms", at_most(0.1))


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Both sides get Python's own bytecode cache, as an installed package has.
        environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "PYTHONPATH": str(ROOT)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def run(*arguments: object, cache: str = "kept") -> float:
            command, settings = [sys.executable, *map(str, arguments)], {"JOSTLE_CACHE_DIR": str(folder / cache)}
            return seconds(
                lambda: subprocess.run(command, env=environment | settings, cwd=folder, check=True, capture_output=True)
            )

        least = folder / "least.py"
        least.write_text(LEAST_PROGRAM)
        program = FIRST_WORLD if FIRST_WORLD.exists() else ROOT / "examples" / "first_world.py"
        ours, base = best_of(6, lambda: run(program), lambda: run(least))
        note = "" if program == FIRST_WORLD else "examples/first_world.py, since ../shared is absent"
        yield Result("Second run of first_world.py", ours, "least Numba script", base, "s", at_most(2), note)

        demo = ("-m", "systems", "demo", "--overwrite")
        cold = min(run(*demo, cache=f"empty {number}") for number in range(2))
        compiling = cold - min(run(*demo, cache="empty 0") for _ in range(2))
        note = f"a first run, {cold:.1f} s, less a second"
        yield Result("Compiling for jostle demo", compiling, "least Numba script", base, "s", at_most(30), note)

        yield from new_world(folder)
