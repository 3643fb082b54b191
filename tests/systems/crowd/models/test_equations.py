"""The social force model and ORCA against plain statements of their equations."""

import numpy as np
import pytest
import shapely
from numpy.linalg import norm

import ecs
from systems.crowd.walking.models import making_way, orca, social_force
from systems.crowd.walking.models.half_planes import best_velocity
from systems.crowd.walking.movement import WALL_MARGIN


def pair(record, first="dx", second="dy"):
    return np.array([record[first], record[second]], float)


def plain_way(step, me):
    heading = step.heading[me]
    right = np.array([heading[1], -heading[0]])
    for other in step.people[me]:
        contact, left = step.walker[me, 1] + other["radius"], -pair(other) @ right
        if pair(other) @ heading > 0 and abs(left) < contact and other["distance"] < contact + making_way.MAKE_WAY_GAP:
            opposition = np.clip(-2 * heading @ pair(other, "heading_x", "heading_y") - 0.5, 0, 1)
            aside = (making_way.LEAN + making_way.MAKE_WAY * opposition) * (1 if left > -making_way.KEEP_RIGHT else -1)
            return (heading + aside * right) / np.hypot(1, aside)
    return heading


def plain_heed(step, me, other):
    in_front = pair(other) @ (step.heading[me] + pair(other, "heading_x", "heading_y")) > 0
    return np.clip(2 - 2 * step.impatience[me] if in_front else 1 - 1.5 * step.impatience[me], 0, 1)


def unconfined(step, model):
    """Those whose velocity `move` leaves as their model chose it."""
    people = np.flatnonzero(step.model == model)
    return [me for me in people if (step.walls[me]["distance"] > WALL_MARGIN * step.walker[me, 1] + 0.04).all()]


def plain_social_force(step, me, new):
    """The force on someone whose velocity becomes `new`, with the paper's figures."""
    desired, radius, _ = step.walker[me]
    force = 80 * (desired * plain_way(step, me) - new) / 0.5
    bodies = [(o, plain_heed(step, me, o), radius + o["radius"], pair(o, "vx", "vy")) for o in step.people[me]]
    for body, share, contact, velocity in bodies + [(wall, 1, radius, np.zeros(2)) for wall in step.walls[me]]:
        away, overlap = -pair(body) / body["distance"], share * contact - body["distance"]
        tangent, repulsion = np.array([-away[1], away[0]]), 2000 * np.exp(overlap / 0.08)
        force += share * (repulsion + 1.2e5 * max(overlap, 0)) * away
        force += 2.4e5 * max(overlap, 0) * ((velocity - new) @ tangent) * tangent
        if "vx" not in body.dtype.names:
            force -= repulsion * min(away @ step.heading[me], 0) * step.heading[me]
    return force


def test_social_force_obeys_newtons_law_with_the_published_forces(one_step):
    step, touching = one_step, 0
    for me in unconfined(step, "social_force"):
        # The force is linear in the new velocity, so three samples give the velocity at which it balances.
        at_rest = plain_social_force(step, me, np.zeros(2))
        slope = np.column_stack([plain_social_force(step, me, unit) - at_rest for unit in np.eye(2)])
        new = np.linalg.solve(80 / step.dt * np.eye(2) - slope, at_rest + 80 / step.dt * step.velocity[me])
        new *= min(1, social_force.TOP_SPEED * step.walker[me, 0] / norm(new))
        assert step.chosen[me] == pytest.approx(new, abs=2e-3)
        touching += (step.people[me]["distance"] < step.walker[me, 1] + step.people[me]["radius"]).any()
    assert touching, "friction and compression are tested too"


def plain_half_plane(offset, relative, contact, dt):
    """The velocity obstacle drawn as a polygon. Returns the outward normal and the way to its nearest edge."""
    times = [dt] if norm(offset) <= contact else [3.0, 1e-3]
    discs = [shapely.Point(offset / time).buffer(contact / time + 1e-9, quad_segs=512) for time in times]
    obstacle, here = shapely.MultiPolygon(discs).convex_hull, shapely.Point(relative)
    change = np.diff(shapely.shortest_line(here, obstacle.boundary).coords, axis=0)[0]
    return change / norm(change) * (1 if obstacle.contains(here) else -1), change


def worst_breach(planes, velocities):
    return (planes[:, 2] - velocities @ planes[:, :2].T).max(axis=-1, initial=0)


def assert_best(chosen, hard, soft, wish, top, slack):
    """No velocity on a fine lattice is better."""
    options = np.mgrid[-top:top:201j, -top:top:201j].reshape(2, -1).T
    options = options[(norm(options, axis=1) <= top) & (worst_breach(hard, options) == 0)]
    breaches = worst_breach(soft, options)
    assert norm(chosen) < top + slack and worst_breach(hard, chosen) < slack
    assert worst_breach(soft, chosen) < breaches.min() + slack
    if len(free := options[breaches == 0]):
        assert norm(chosen - wish) < norm(free - wish, axis=1).min() + slack
    return bool(len(free))


def test_orca_takes_the_best_velocity_outside_its_half_of_each_velocity_obstacle(one_step):
    step, feasible = one_step, []
    for me in unconfined(step, "orca"):
        (top, radius, _), own, soft = step.walker[me], step.velocity[me], []
        for other in step.people[me]:
            contact = plain_heed(step, me, other) * (radius + other["radius"])
            normal, change = plain_half_plane(pair(other), own - pair(other, "vx", "vy"), contact, step.dt)
            soft.append([*normal, normal @ (own + change / 2)])
        walls = [(pair(wall) / wall["distance"], max(wall["distance"] - radius, 0)) for wall in step.walls[me]]
        hard = np.reshape([[*-towards, -gap / orca.WALL_HORIZON] for towards, gap in walls], (-1, 3))
        way = plain_way(step, me)
        feasible.append(assert_best(step.chosen[me], hard, np.array(soft), top * way / max(norm(way), 1), top, 0.01))
    assert any(feasible) and not all(feasible)


@ecs.kernel(error_model="numpy")
def solve(planes, hard, wish):
    return best_velocity(planes, hard, np.empty_like(planes), wish[0], wish[1], np.float32(1))


def test_the_linear_program_matches_a_search_of_all_velocities():
    random, feasible = np.random.default_rng(0), []
    for trial in range(150):
        count, hard = random.integers(3, 12), random.integers(3)
        # Whole quarter turns give parallel and opposed planes.
        angles = random.uniform(0, 2 * np.pi, count) if trial % 3 else random.integers(4, size=count) * np.pi / 2
        planes = np.column_stack([np.cos(angles), np.sin(angles), random.uniform(-1.2, 0.5, count)])
        planes[:hard, 2] = random.uniform(-0.5, -0.02, hard)
        wish = random.uniform(-0.7, 0.7, 2)
        chosen = np.array(solve(planes.astype(np.float32), int(hard), wish.astype(np.float32)))
        feasible.append(assert_best(chosen, planes[:hard], planes[hard:], wish, 1, 1e-3))
    assert 30 < sum(feasible) < 120
