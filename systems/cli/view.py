"""`jostle view`."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from systems.cli.shared import BAD_INPUT, fail, fail_on_file
from systems.cli.study import holds_study
from systems.results.files.atomic import new_file


def view(
    folder: Annotated[Path, Parameter(help="The outputs of a run.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The HTML file. By default replay.html, in that folder.")] = None,
    overwrite: Annotated[bool, Parameter(help="Replace that file if it exists.")] = False,
) -> int:
    """Write one HTML file that replays a run in a browser, with a time slider."""
    page = out or folder / "replay.html"
    if page.suffix.lower() not in (".html", ".htm"):
        return fail(f"--out must be a page's name, ending in .html, not {page}", BAD_INPUT)
    from systems.view import save_replay

    try:
        thinned = (_copy_replay if _is_of_a_city(folder) else save_replay)(folder, page, overwrite=overwrite)
    except (ValueError, OSError) as error:
        if holds_study(folder):
            advice = "for a replay, run one of its seeds with jostle run --seed N"
            return fail(f"{folder} holds a study, which keeps no trajectories; {advice}", BAD_INPUT)
        return fail_on_file(error, page) if isinstance(error, OSError) else fail(error, BAD_INPUT)
    print(f"{thinned} Open {page} in a browser ({page.stat().st_size / 1e6:.1f} MB).".lstrip())
    return 0


def _is_of_a_city(folder: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):  # `save_replay` says what is wrong with the folder.
        return json.loads((folder / "summary.json").read_bytes())["kind"] == "city"
    return False


def _copy_replay(folder: Path, page: Path, *, overwrite: bool) -> str:
    """A city keeps no trajectories, and writes its replay as it runs."""
    replay = folder / "replay.html"
    if not replay.is_file():
        raise FileNotFoundError(f"{replay} has gone, and a city keeps no trajectories; run the demo again")
    if page.resolve() != replay.resolve():
        with new_file(page, overwrite) as draft:
            shutil.copyfile(replay, draft)
    return ""
