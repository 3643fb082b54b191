"""report.html: one page with no scripts and no links, whose pictures are inside it."""

import html
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from systems.drawing.figures import SERIES, new_figure
from systems.results.measures.crossings import flow
from systems.results.measures.maps import DENSITY_MEMORY, JAM_SPEED
from systems.results.measures.traffic import STANDING, mean_waits
from systems.results.report import charts, page, pictures, road_pictures, summary_text
from systems.results.run_data import RunData
from systems.results.side_by_side import SideBySide

_MOST_ROADS, _MOST_TYPES = 10, 20
_NOT_SETTINGS = {"name", "area", "line", "wkt", "count", "lower", "upper"}


def render(result: RunData) -> str:
    summary, scene = result.summary, result._scene
    sheet = SideBySide(scene.levels) if scene.levels else None
    return page.template(Path(__file__).with_name("report.html"), settings=_settings).render(
        title=scene.scenario.file.name if scene.scenario.file else "Simulation",
        scenario=scene.scenario,
        levels=scene.levels,
        summary=summary,
        headline=summary_text.headline(summary),
        cautions=summary_text.cautions(summary),
        key_figures=_key_figures(result) if sheet else {},
        traffic=_traffic(result) if scene.traffic else None,
        exits={name: _exit(result, name) for name in summary["exits"]},
        worst=lambda column: _worst(result, column),
        map=lambda show: _map(sheet, result, show),
        chart=lambda *names: _charts(result, [getattr(charts, name) for name in names]),
        most_curves=len(SERIES),
        jam_share=round(100 * JAM_SPEED),
        density_memory=DENSITY_MEMORY,
    )


def brief(result: RunData) -> str:
    """For a notebook: the closing report and the overview."""
    text = html.escape("\n".join(summary_text.closing_lines(result.summary)))
    picture = page.png(pictures.overview(result), dpi=90)
    return f'<pre>{text}</pre><img src="{picture}" alt="An overview of the run" style="max-width: 100%">'


def _key_figures(result: RunData) -> dict[str, str]:
    """Those who never left count as later than all who did."""
    people, summary = result.people, result.summary
    times, counted = np.sort(people["exit_time"][people["exit"] != ""]), summary["agents"] - summary["removed"]

    def time_for(percent: int) -> str:
        needed = -(-percent * counted // 100)
        return f"{times[needed - 1]:,.1f} s" if 0 < needed <= len(times) else "not reached"

    entered = people["jam_time"][~np.isnan(people["start_time"])]
    return {
        "people": f"{summary['agents']:,}",
        "half had left": time_for(50),
        "95 % had left": time_for(95),
        "all had left": time_for(100),
        "mean time in jams": f"{entered.sum() / max(len(entered), 1):,.1f} s",
    }


def _traffic(result: RunData) -> dict[str, Any]:
    """The roads with the most waiting, and the commonest types of vehicle."""
    roads, vehicles, types = result.roads | {"mean_wait": mean_waits(result.roads)}, result.vehicles, []
    worst = [
        row for row in np.argsort(-roads["waiting_time"], kind="stable")[:_MOST_ROADS] if roads["waiting_time"][row]
    ]
    for name, count in Counter(vehicles["type"]).most_common(_MOST_TYPES):
        done = (vehicles["type"] == name) & ~np.isnan(vehicles["arrival_time"])
        times = {"trip": vehicles["arrival_time"] - vehicles["depart_time"], "waiting": vehicles["waiting_time"]}
        means = {key: seconds[done].mean() if done.any() else None for key, seconds in times.items()}
        types.append({"name": name, "count": count, "arrived": done.sum(), **means})
    rows = [{key: column[row] for key, column in roads.items()} for row in worst]
    return {"roads": rows, "types": types, "standing": STANDING, "count": len(roads["road"])}


def _exit(result: RunData, name: str) -> dict[str, Any]:
    times = result.people["exit_time"][result.people["exit"] == name]
    first, last = (times.min(), times.max()) if len(times) else (None, None)
    share = 100 * len(times) / max(result.summary["exited"], 1)
    return {"count": len(times), "share": share, "first": first, "last": last, "flow": flow(times)}


def _worst(result: RunData, column: str) -> dict[str, Any] | None:
    if not result.maps[column].any():
        return None
    return {"floor": "", **{key: values[result.maps[column].argmax()] for key, values in result.maps.items()}}


def _map(sheet: SideBySide | None, result: RunData, show: str) -> str:
    traffic = result._scene.traffic
    plan = sheet.scene if sheet and show not in road_pictures.SCALES else None
    aspect = (plan or road_pictures.scene_of(traffic.roads if traffic else None)).aspect
    figure = new_figure(page.WIDTH, float(np.clip(0.84 * page.WIDTH * aspect, 1.2, 8.5)) + 0.8)
    pictures.draw_on(sheet, figure.add_subplot(), result, show)
    return page.png(figure, dpi=170)


def _charts(result: RunData, draws: list[Callable[[Axes, RunData], None]]) -> str:
    figure = new_figure(page.WIDTH, 2.5 * len(draws) + 0.3)
    for draw, axes in zip(draws, figure.subplots(len(draws), squeeze=False)[:, 0], strict=True):
        draw(axes, result)
    return page.svg(figure)


def _settings(table: Any) -> str:
    """The keys that a table of the scenario sets, bar its name and shapes."""
    keys = (key for key in type(table).model_fields if key in table.model_fields_set - _NOT_SETTINGS)
    return "; ".join(f"{key} {_setting(getattr(table, key))}" for key in keys if getattr(table, key) is not None)


def _setting(value: Any) -> str:
    if hasattr(value, "model_dump"):
        value = value.model_dump(exclude_unset=True)
    if isinstance(value, dict) and value.keys() == {"min", "max"}:
        return " to ".join(dict.fromkeys(_setting(value[end]) for end in ("min", "max")))
    if isinstance(value, dict):
        return f"({', '.join(f'{key} {_setting(each)}' for key, each in value.items())})"
    if isinstance(value, list | tuple):
        return (" to " if value and isinstance(value[0], float) else ", ").join(map(_setting, value))
    if isinstance(value, float):
        return "the end" if value == np.inf else f"{value:g}"
    return value.name if isinstance(value, Path) else str(value)  # A path could give away more than its name.
