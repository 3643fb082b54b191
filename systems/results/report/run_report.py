"""report.html: one page with no scripts and no links, whose pictures are inside it.

- The first page: The outcome, any warnings, and the findings: what cleared last, congestion, flows above their design
  values, levels of service and the closest approach. With stairs, a section shows each flight's level of service and
  each floor's time to clear.
- Plan, or Floors: For one floor at a time: the plan with people at their size, peak density, level of service and jams.
  Each place that the text names is ringed.
- Congestion, Exits, Doors, Time to clear, Stairs, Lifts: The figures of the summary, with each specific flow beside its
  design value.
- Lines, Areas, Groups, Backlog, Traffic, Delays: Charts and tables of those that the scenario has.
- Set-up: Each input file with its SHA-256, and every setting, with the defaults marked. Files are named without their
  folders.

Repeats of a floor, and floors with the same plan, are grouped. On paper, each group has maps of its worst floor, and of
any other that the findings name. On a screen a long table shows twelve rows until you ask for all; on paper it is
whole. A chart shows the eight largest of its curves. A stair or a small landing has maps only if the text names a place
on it.

Names are the page's own text, in any script, and one that has no room on a map is left out. In overview.png, a name in
a script that Matplotlib's font lacks is drawn as boxes. With more than eight floors and stairs, overview.png shows the
worst floor of up to four groups.
"""

import html
from collections import Counter
from typing import Any

import numpy as np

from systems.drawing.figures import SERIES
from systems.results.level_shapes import LevelShapes
from systems.results.measures import flows, maps, service
from systems.results.measures.traffic import STANDING, mean_waits
from systems.results.report import charts, findings, inputs, page, page_maps, pictures, storeys, summary_text
from systems.results.report.svg import UNITS
from systems.results.run_data import RunData

_MOST_ROADS, _MOST_TYPES = 10, 20


def render(result: RunData) -> str:
    summary, scene, drawn = result.summary, result._scene, page_maps.PageMaps(result)
    like = storeys.like_levels(result)
    return page.template(page.TEMPLATES / "report.html", place=summary_text.place_of, worst_first=_worst_first).render(
        title=scene.scenario.file.name if scene.scenario.file else "Simulation",
        levels=scene.levels,
        summary=summary,
        headline=summary_text.headline(summary),
        cautions=summary_text.cautions(summary),
        key_figures=findings.key_figures(result),
        findings=list(findings.findings(summary)) if scene.levels else [],
        is_above_design=findings.is_above_design,
        section=storeys.section(result),
        choosers=_choosers(result, like),
        congested=_congested(result, like),
        drawn=drawn,
        chart=lambda name: charts.for_page(getattr(charts, name)(result)),
        traffic=_traffic(result) if scene.traffic else None,
        set_up=list(inputs.set_up(result)),
        input_files=scene.input_files,
        door_floors={door.name: door.floor for door in scene.scenario.doors},
        names_rooms=bool(scene.scenario.rooms),
        at_random=inputs.drawn_at_random(scene.scenario),
        most_curves=len(SERIES),
        units=UNITS,
        maps=maps,
        flows=flows,
        service=service,
        service_colours=dict(zip(service.LETTERS, page_maps.SERVICE_COLOURS, strict=True)),
    )


def brief(result: RunData) -> str:
    """For a notebook: the closing report and the overview."""
    text = html.escape("\n".join(summary_text.closing_lines(result.summary)))
    picture = page.png(pictures.overview(result), dpi=90)
    return f'<pre>{text}</pre><img src="{picture}" alt="An overview of the run" style="max-width: 100%">'


def _choosers(result: RunData, like: list[storeys.LikeLevels]) -> list[dict[str, Any]]:
    """Every storey has maps, and so has each stair and landing that the text gives a place on."""
    summary = result.summary
    places = filter(None, [summary["closest_approach_at"], summary["stall"]])
    named = {place["floor"] or "" for place in places}
    storey_groups, others = [], []
    for group in like:
        is_storey = storeys.is_storey(result, group.worst)
        is_busy = storeys.figures_of(result, group.worst).get("congested_area")
        named |= {group.worst.name} if is_storey or is_busy else set()
        printed = [level for level in group.levels if level.name in named]
        if is_storey:
            storey_groups.append({"like": group, "levels": group.levels, "printed": printed})
        elif printed:
            others.append({"like": group, "levels": printed, "printed": printed})

    def first(groups: list[dict[str, Any]]) -> LevelShapes:
        printed = (level for group in groups for level in group["printed"])
        return max(printed, key=lambda level: storeys.trouble(result, level))

    return [
        {"name": name, "groups": groups, "first": first(groups)}
        for name, groups in (("floors", storey_groups), ("stairs", others))
        if groups
    ]


def _congested(result: RunData, like: list[storeys.LikeLevels]) -> list[dict[str, Any]]:
    """The places on the worst of each set of like levels, and on how many of the set there are any."""
    counts = Counter(place["floor"] or "" for place in result.summary["congestion"])
    return [
        {
            "like": group,
            "places": page_maps.congested_on(result.summary, group.worst.name or None),
            "count": counts[group.worst.name],
            "others": sum(bool(counts[level.name]) for level in group.levels) - 1,
        }
        for group in like
        if counts[group.worst.name]
    ]


def _worst_first(entries: dict[str, dict[str, Any]], key: str, missing: float = 0) -> list[tuple[str, dict[str, Any]]]:
    """A short table keeps the scenario's order."""
    rows = list(entries.items())
    if len(rows) > page.MOST_ROWS:
        rows.sort(key=lambda row: -(missing if row[1][key] is None else row[1][key]))
    return rows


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
