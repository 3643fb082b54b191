"""`jostle check`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from systems.cli.shared import BAD_INPUT, Plugins, ScenarioFile, fail, fail_on_file
from systems.results.files.atomic import require_writable

PICTURES = (".png", ".svg", ".pdf")


def check(
    scenario: ScenarioFile,
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The picture. By default NAME-check.png, in this folder.")] = None,
    plugin: Plugins = None,
    overwrite: Annotated[bool, Parameter(help="Replace the file that --out names.")] = False,
) -> int:
    """Validate a scenario and draw it, with any unreachable area, without running it."""
    picture = out or Path(f"{scenario.stem}-check.png")
    if picture.suffix.lower() not in PICTURES:
        return fail(f"--out must be a picture's name, ending in {', '.join(PICTURES)}, not {picture}", BAD_INPUT)
    import systems.check
    from systems import crowd
    from systems.compile_bar import compile_bar
    from systems.scenario.sweep import combinations
    from systems.studies.experiments.kinds import ScenarioExperiment

    try:
        plugins = crowd.load_plugins(plugin or ())
        loaded = crowd.Scenario.load(scenario)
        inputs = [*loaded.input_files(), *plugins.files]
        with suppress(crowd.ScenarioError):  # A bad sweep is reported once the picture is drawn.
            inputs += ScenarioExperiment.of(loaded, plugins).files()
        require_writable(picture, overwrite or not out, inputs)
        with compile_bar(shown=True):
            lines = systems.check.check(loaded, picture, plugins)
        print(*lines, sep="\n")
        if loaded.sweep:
            with compile_bar(shown=True):
                ScenarioExperiment.of(loaded, plugins).check(loaded.seed)
            print(f"sweep: all {len(combinations(loaded.sweep)):,} variants can be run")
    except crowd.ScenarioError as error:
        return fail(error, BAD_INPUT)
    except OSError as error:
        return fail_on_file(error, picture)
    print(f"The picture is {picture}")
    return 0
