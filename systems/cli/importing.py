"""`jostle import`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from systems.cli.shared import BAD_INPUT, Quiet, fail, fail_on_file

_MOST_REMARKS = 30


def import_(
    file: Annotated[Path, Parameter(help="An .ifc, .ifczip or .dxf file.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="The folder for the scenario, its plans and a picture.")],
    units: Annotated[
        Literal["m", "cm", "mm", "ft", "in"] | None, Parameter(help="Of a drawing, if its header is wrong.")
    ] = None,
    walls: Annotated[
        list[str] | None, Parameter(help="A layer of a drawing that holds walls. May be repeated. By default guessed.")
    ] = None,
    overwrite: Annotated[bool, Parameter(help="Replace an earlier import in that folder, with any edits.")] = False,
    quiet: Quiet = False,
) -> int:
    """Turn an architect's IFC model or DXF drawing into a scenario that runs."""
    from systems.importing import import_building
    from systems.scenario import ScenarioError

    try:
        imported = import_building(file, out, units=units, walls=walls, overwrite=overwrite)
    except ScenarioError as error:
        return fail(error, BAD_INPUT)
    except OSError as error:
        return fail_on_file(error, out)
    if not quiet:
        print(*imported.overview, *imported.remarks[:_MOST_REMARKS], sep="\n")
        if (more := len(imported.remarks) - _MOST_REMARKS) > 0:
            print(f"     and {more:,} more")
        print(f"Check {imported.pictures[0]} and {out / 'import.txt'} against the architect's plans. Then:")
        print(f"  jostle run {shlex.quote(str(out / 'scenario.toml'))} --out {shlex.quote(str(out / 'results'))}")
    return 0
