"""Cures for deadlock that the social force model and ORCA share."""

import math

from ecs import f32
from systems.crowd.walking.elements import Impatience, Intent
from systems.crowd.walking.surroundings import NearPerson, Surroundings
from systems.jit import clamp, inlined

# People make way for someone oncoming or waiting within this gap, by up to this sideways pull relative to the route's.
MAKE_WAY_GAP = 1.0
MAKE_WAY = 0.6
# They pass on the right unless they are already this far to the left.
KEEP_RIGHT = 0.05
# Everyone leans this far to the right, so that nobody stays balanced exactly behind someone.
LEAN = 0.02


@inlined
def way_round(around: Surroundings, intent: Intent) -> tuple[f32, f32]:
    """The heading, turned aside for the nearest person who is in the way."""
    aside = f32(0)
    for index in range(around.people_count):
        other = around.people[index]
        contact, left = intent.radius + other.radius, other.dy * intent.heading_x - other.dx * intent.heading_y
        ahead = other.dx * intent.heading_x + other.dy * intent.heading_y > f32(0)
        if ahead and abs(left) < contact and other.distance < contact + f32(MAKE_WAY_GAP):
            agreement = intent.heading_x * other.heading_x + intent.heading_y * other.heading_y
            standing = other.heading_x == f32(0) and other.heading_y == f32(0)
            opposition = f32(1) if standing else clamp(f32(-2) * agreement - f32(0.5), f32(0), f32(1))
            aside = f32(LEAN) + f32(MAKE_WAY) * opposition
            aside = aside if left > f32(-KEEP_RIGHT) else -aside
            break
    scale = f32(1) / math.sqrt(f32(1) + aside * aside)
    return (intent.heading_x + aside * intent.heading_y) * scale, (intent.heading_y - aside * intent.heading_x) * scale


@inlined
def heed(other: NearPerson, intent: Intent, impatience: Impatience) -> f32:
    """The share of both bodies' width that counts. The impatient give up first those who are behind them."""
    lead = other.dx * (intent.heading_x + other.heading_x) + other.dy * (intent.heading_y + other.heading_y)
    share = f32(2) - f32(2) * impatience.level if lead > f32(0) else f32(1) - f32(1.5) * impatience.level
    return clamp(share, f32(0), f32(1))
