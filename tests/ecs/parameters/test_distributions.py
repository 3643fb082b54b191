"""Each distribution of `Random` is scipy's, and Python draws the same bits as compiled code."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import ecs
from ecs import Array, Column, Random, Vec2, Write, f32, f64, i32

NAMES = "chance exponential lognormal triangular weibull pareto gamma beta geometric poisson binomial vonmises"
NAMES = [*NAMES.split(), "direction", "direction_3d"]
LEVEL = 1e-4  # The seeds are fixed. This is the chance that new ones would fail a right sampler.


class Drawn(ecs.Fragment):
    values: Array[f64, 3]


class Request(ecs.Resource):
    which: int
    a: f64
    b: f64
    c: f64


def draw(drawn: Write[Drawn], request: Request, random: Random):
    which, a, b, c, out = request.which, request.a, request.b, request.c, drawn.values
    if which == 0:
        out[0] = random.chance(a)
    elif which == 1:
        out[0] = random.exponential(f32(a))
    elif which == 2:
        out[0] = random.lognormal(a, b)
    elif which == 3:
        out[0] = random.triangular(a, b, c)
    elif which == 4:
        out[0] = random.weibull(a, b)
    elif which == 5:
        out[0] = random.pareto(a)
    elif which == 6:
        out[0] = random.gamma(a, scale=b)
    elif which == 7:
        out[0] = random.beta(a, b)
    elif which == 8:
        out[0] = random.geometric(a)
    elif which == 9:
        out[0] = random.poisson(a)
    elif which == 10:
        out[0] = random.binomial(a, b)
    elif which == 11:
        out[0] = random.vonmises(a, b)
    elif which == 12:
        out[0], out[1] = random.direction()
    else:
        out[0], out[1], out[2] = random.direction_3d()


DRAW = {compiled: ecs.processor(draw, compiled=compiled) for compiled in (True, False)}


def sample(name, *parameters, count=100_000, compiled=True):
    world = ecs.World(seed=1)
    entities = world.spawn(count, Drawn)
    world.add_resource(Request(NAMES.index(name), *parameters))
    world.add_processors(DRAW[compiled])
    world.step(dt=1)
    return world.get(entities, Drawn).values


CONTINUOUS = [
    ("exponential", (2.5,), stats.expon(scale=2.5)),
    ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=math.e)),
    ("triangular", (1, 2, 5), stats.triang(0.25, 1, 4)),
    ("triangular", (-3, -3, 0), stats.triang(0, -3, 3)),
    ("weibull", (0.5, 1), stats.weibull_min(0.5)),
    ("weibull", (3, 7), stats.weibull_min(3, scale=7)),
    ("pareto", (1.5,), stats.lomax(1.5)),
    *(("gamma", (shape, 2), stats.gamma(shape, scale=2)) for shape in (0.05, 0.9, 1, 4.5, 1e6)),
    *(("beta", shapes, stats.beta(*shapes)) for shapes in ((0.5, 0.5), (2, 7), (0.05, 3), (400, 1))),
    *(("vonmises", (0, kappa), stats.vonmises(kappa)) for kappa in (1e-7, 0.5, 30, 1e7)),
    ("vonmises", (2, 0), stats.uniform(-math.pi, 2 * math.pi)),
]
DISCRETE = [
    ("chance", (0.3,), stats.bernoulli(0.3)),
    *(("geometric", (p,), stats.geom(p)) for p in (0.7, 1e-6)),
    *(("poisson", (mean,), stats.poisson(mean)) for mean in (0.02, 3, 9.99, 10, 17, 1000, 1e9)),
    *(("binomial", pair, stats.binom(*pair)) for pair in ((1, 0.5), (12, 0.9), (19, 0.5), (20, 0.5), (300, 0.8))),
    *(("binomial", pair, stats.binom(*pair)) for pair in ((10**9, 4e-9), (10**9, 2e-8), (10**9, 0.3))),
]


def label(case):
    return f"{case[0]}{case[1]}"


@pytest.mark.parametrize("case", CONTINUOUS, ids=label)
def test_a_continuous_distribution_is_scipys(case):
    name, parameters, expected = case
    assert stats.kstest(sample(name, *parameters, count=30_000)[:, 0], expected.cdf).pvalue > LEVEL


@pytest.mark.parametrize("case", DISCRETE, ids=label)
def test_a_discrete_distribution_is_scipys(case):
    name, parameters, expected = case
    drawn = np.sort(sample(name, *parameters)[:, 0])
    edges = np.unique(expected.ppf([0.0005, 0.005, *np.linspace(0.02, 0.98, 49), 0.995, 0.9995]))
    edges = edges[expected.sf(edges) > 1e-4]
    counts = np.diff([0, *np.searchsorted(drawn, edges, side="right"), len(drawn)])
    assert stats.chisquare(counts, np.diff([0, *expected.cdf(edges), 1]) * len(drawn)).pvalue > LEVEL
    assert expected.support()[0] <= drawn[0] and drawn[-1] <= expected.support()[1]


def test_an_angle_is_wrapped_around_its_mean():
    angles = sample("vonmises", 3, 2)[:, 0]
    assert abs(angles).max() <= math.pi and stats.circmean(angles) == pytest.approx(3, abs=0.02)


def test_directions_have_length_one_and_no_favourite():
    flat, solid = sample("direction"), sample("direction_3d")
    for vectors in (flat, solid):
        assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
        assert stats.kstest(np.arctan2(*vectors.T[:2]), stats.uniform(-math.pi, 2 * math.pi).cdf).pvalue > LEVEL
    assert min(stats.kstest(axis, stats.uniform(-1, 2).cdf).pvalue for axis in solid.T) > LEVEL


EDGES = [
    ("chance", (0,), 0, 0),
    ("chance", (1,), 1, 1),
    ("exponential", (0,), 0, 0),
    ("triangular", (2, 2, 2), 2, 2),
    ("geometric", (1,), 1, 1),
    ("geometric", (1e-300,), 2**62, 2**62 + 1),
    ("poisson", (0,), 0, 0),
    ("poisson", (1e15,), 1e15 - 2e8, 1e15 + 2e8),
    ("binomial", (0, 0.5), 0, 0),
    ("binomial", (7, 0), 0, 0),
    ("binomial", (7, 1), 7, 7),
    ("beta", (1e-6, 1e-6), 0, 1),
    ("lognormal", (0, 1000), 0, math.inf),
    ("weibull", (1e-4, 1), 0, math.inf),
    ("pareto", (1e-4,), 0, math.inf),
]


@pytest.mark.parametrize("case", EDGES, ids=label)
def test_extreme_parameters_stay_in_range(case):
    name, parameters, least, most = case
    drawn = sample(name, *parameters, count=2000)[:, 0]
    assert least <= drawn.min() and drawn.max() <= most


def test_python_draws_the_same_bits():
    for name, parameters, *_ in [*CONTINUOUS, *DISCRETE, *EDGES, ("direction", ()), ("direction_3d", ())]:
        python, compiled = (sample(name, *parameters, count=40, compiled=each) for each in (False, True))
        assert np.array_equal(python, compiled), (name, parameters)


REFUSED = {
    "chance": [(-0.1,), (1.1,)],
    "exponential": [(-1,), (math.inf,)],
    "lognormal": [(0, -1), (math.inf, 1)],
    "triangular": [(0, 2, 1), (1, 0, 2), (0, 1, math.inf)],
    "weibull": [(0, 1), (1, -1)],
    "pareto": [(0,)],
    "gamma": [(0, 1), (1, -1), (math.inf, 1)],
    "beta": [(0, 1), (1, 0)],
    "geometric": [(0,), (1.5,)],
    "poisson": [(-1,), (1e16,)],
    "binomial": [(-1, 0.5), (2.5, 0.5), (3, 1.5)],
    "vonmises": [(0, -1), (math.inf, 1)],
}


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("name", REFUSED)
def test_bad_parameters_are_refused(name, compiled):
    for parameters in [*REFUSED[name], (math.nan, 1, 1)]:
        with pytest.raises(ecs.ProcessorError, match=rf"random\.{name}\(.*\) needs") as caught:
            sample(name, *parameters, count=1, compiled=compiled)
        assert isinstance(caught.value.__cause__, ValueError)


class Card(ecs.Record):
    rank: i32


class Route(ecs.Buffer[Vec2]):
    pass


class Hand(ecs.Fragment):
    numbers: Array[i32, 3] = (0, 1, 2)
    rows: Array[i32, 3, 2] = ((0, 0), (1, 1), (2, 2))
    cards: Array[Card, 3] = (Card(0), Card(1), Card(2))
    picks: Array[i32, 6]


class Deck(ecs.Resource):
    weights: np.ndarray
    cards: Column[Card]


def deal(hand: Write[Hand], route: Write[Route], deck: Deck, random: Random):
    hand.picks[0] = int(random.choice((0, 1.0, 2)))
    hand.picks[1] = random.choice(range(3))
    hand.picks[2] = random.choice(hand.numbers)
    hand.picks[3] = int(random.choice(route).x)
    hand.picks[4] = random.choice(deck.cards).rank
    hand.picks[5] = random.choice(deck.cards, weights=deck.weights).rank
    random.shuffle(hand.numbers)
    random.shuffle(hand.rows)
    random.shuffle(hand.cards)
    random.shuffle(route)


DEAL = {compiled: ecs.processor(deal, compiled=compiled) for compiled in (True, False)}


def dealt(count, compiled=True, weights=(3, 0, 1), ranks=(0, 1, 2)):
    world = ecs.World(seed=1)
    players = world.spawn(count, Hand, Route([(0, 0), (1, 1), (2, 2)]))
    world.add_resource(Deck(np.array(weights, float), Card(np.array(ranks, int))))
    world.add_processors(DEAL[compiled])
    world.step(dt=1)
    hands, routes = world.get(players, Hand), world.get(players, Route).items.reshape(count, 3, 2)
    return hands.picks, [hands.numbers, hands.rows[:, :, 1], np.asarray(hands.cards)["rank"], routes[:, :, 0]]


def test_choice_is_even_or_by_weight_and_shuffle_gives_every_order_alike():
    picks, shuffles = dealt(20_000)
    assert min(stats.chisquare(np.bincount(each, minlength=3)).pvalue for each in picks.T[:5]) > LEVEL
    first, never, last = np.bincount(picks[:, 5])
    assert never == 0 and stats.binomtest(first, first + last, 0.75).pvalue > LEVEL
    for orders in shuffles:
        counts = Counter(map(tuple, orders.tolist()))
        assert set(counts) == set(itertools.permutations(range(3)))
        assert stats.chisquare(list(counts.values())).pvalue > LEVEL


def test_python_chooses_and_shuffles_alike():
    python, compiled = dealt(50, compiled=False), dealt(50)
    assert np.array_equal(python[0], compiled[0]) and np.array_equal(python[1], compiled[1])


@pytest.mark.parametrize("compiled", [True, False])
def test_choice_refuses_nothing_to_choose_and_bad_weights(compiled):
    with pytest.raises(ecs.ProcessorError, match="no items"):
        dealt(1, compiled, ranks=())
    with pytest.raises(ecs.ProcessorError, match="one weight for each item"):
        dealt(1, compiled, weights=(1, 1))
    for weights in ((0, 0, 0), (2, -1, 1), (1, math.nan, 1), (1, math.inf, 1)):
        with pytest.raises(ecs.ProcessorError, match="finite weights"):
            dealt(1, compiled, weights)


@pytest.mark.parametrize("compiled", [True, False])
def test_what_cannot_be_chosen_from_or_shuffled_is_explained(compiled):
    def choose_from_a_number(hand: Hand, random: Random):
        random.choice(5)

    def shuffle_a_tuple(hand: Hand, random: Random):
        random.shuffle((1, 2))

    for function, cure in ((choose_from_a_number, "such as a tuple"), (shuffle_a_tuple, "Pass a list")):
        world = ecs.World()
        world.spawn(1, Hand)
        with pytest.raises((ecs.CompileError, ecs.ProcessorError), match=cure):
            world.add_processors(ecs.processor(function, compiled=compiled))
            world.step(dt=1)
