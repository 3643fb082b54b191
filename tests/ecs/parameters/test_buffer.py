"""In a processor a buffer behaves as a list, compiled or not."""

import random

import numba
import numpy as np
import pytest

import ecs
from ecs import Column, Commands, Entity, Gather, Lookup, Vec2, Write, i32
from tests.ecs.kinds import Flag, Link, Mass, Pack

both_ways = pytest.mark.parametrize("compiled", [True, False], ids=["compiled", "python"])
APPEND, INSERT, POP, ASSIGN, CLEAR, READ, DOUBLE = range(7)


class Trail(ecs.Buffer[i32], inline=3):
    def total(self):
        result = 0
        for item in self:
            result += item
        return result

    @property
    def last(self):
        return self[-1]


class Path(ecs.Buffer[Vec2]):
    pass


class Order(ecs.Fragment):
    operation: i32 = 0
    index: i32 = 0
    value: i32 = 0


def obey(trail: Write[Trail], order: Write[Order]):
    if order.operation == APPEND:
        trail.append(order.value)
    elif order.operation == INSERT:
        trail.insert(order.index, order.value)
    elif order.operation == POP:
        order.value = trail.pop() if order.index == -1 else trail.pop(order.index)
    elif order.operation == ASSIGN:
        trail[order.index] = order.value
    elif order.operation == CLEAR:
        trail.clear()
    elif order.operation == READ:
        order.value = trail[order.index] + 1000 * (order.value in trail)
    else:
        limit = 2 * len(trail)
        for item in trail:  # It grows, and moves, under the loop.
            if len(trail) < limit:
                trail.append(item + 1)
            order.value += item


def obeying(compiled, count, *elements, **settings):
    world = ecs.World(**settings)
    entities = world.spawn(count, Trail, Order, *elements)
    world.add_processors(ecs.processor(obey, compiled=compiled))
    return world, entities


def some_order(rng, items):
    (operation,) = rng.choices(range(7), [6, 3, 3, 1, 0.3, 2, len(items) < 40] if items else [1, 1, 0, 0, 1, 0, 1])
    index = rng.randrange(-len(items), len(items) + (operation == INSERT)) if items else 0
    return Order(operation, index, rng.randrange(20))


@both_ways
def test_any_operations_agree_with_a_list_while_entities_move(compiled):
    rng, (world, entities) = random.Random(1), obeying(compiled, 24, max_rows=5)
    lists = [[] for _ in entities]
    for _ in range(60):
        orders = [some_order(rng, items) for items in lists]
        world.set(entities, Order(*np.array([[each.operation, each.index, each.value] for each in orders]).T))
        world.step(dt=1)
        for items, order in zip(lists, orders, strict=True):
            obey(items, order)
        assert [each.tolist() for each in world.get(entities, Trail)] == lists
        assert list(world.get(entities, Order)) == orders
        (world.add if rng.random() < 0.5 else world.remove)(entities[rng.sample(range(24), 8)], Flag)
    assert max(map(len, lists)) > 30


@both_ways
@pytest.mark.parametrize(
    ("items", "operation", "index"),
    [(3, READ, 3), (3, READ, -4), (9, ASSIGN, 9), (0, POP, -1), (9, POP, 9), (3, INSERT, 4), (3, INSERT, -4)],
)
def test_an_index_out_of_range_raises_and_changes_nothing(compiled, items, operation, index):
    world, (entity,) = obeying(compiled, 1, Trail(range(items)), Order(operation, index))
    with pytest.raises(ecs.ProcessorError, match="Trail") as caught:
        world.step(dt=1)
    assert isinstance(caught.value.__cause__, IndexError)
    assert world.get(entity, Trail).tolist() == list(range(items))


def test_two_threads_give_the_same_bits(two_threads):
    @ecs.processor
    def note_thread(trail: Trail, mass: Write[Mass]):
        mass.value = numba.get_thread_id()

    for threads in (1, two_threads):
        world, entities = obeying(True, 4096, Mass, Order(APPEND, 0, np.arange(4096)), max_rows=64, threads=threads)
        world.add_processors(note_thread)
        world.step(dt=1, steps=40)
        assert len(set(world.get(entities, Mass).value)) == threads
        assert np.array_equal(world.get(entities, Trail).items, np.repeat(np.arange(4096), 40))


SQUARE = Path([(0, 0), (0, 1), (1, 1), (1, 0)])


@both_ways
def test_items_are_values_and_commands_copy_them(compiled):
    @ecs.processor(compiled=compiled)
    def tour(entity: Entity, path: Write[Path], pack: Write[Pack] | None, trail: Trail | None, commands: Commands):
        first = path[0]
        commands.spawn(path, Mass(0))
        for i in range(100):
            path.append(Vec2(i, 0))
        path[0].x += 10
        path[1] = first
        if pack is not None:
            pack[-1].value = 7
            pack.append(pack[0])
        if trail is not None:
            commands.spawn(Path((first, Vec2(trail.total(), trail.last))), Mass(1))
            commands.spawn(Path(np.ones((1, 2))), Trail((1, 2.0)), Mass(2))
            commands.spawn(SQUARE, Trail(), Mass(3))
            commands.set(entity, Trail([len(SQUARE)]))

    world = ecs.World()
    full, disabled = world.spawn(2, Path([(1, 2)]), Pack([Link(1), Link(2)]))
    world.add(full, Trail([4, 5]))
    world.disable(disabled, Pack)
    world.add_processors(tour)
    world.step(dt=1)
    assert world.get(full, Path)[:3].tolist() == [[11, 2], [1, 2], [1, 0]]
    assert [world.get(each, Pack).value.tolist() for each in (full, disabled)] == [[1, 7, 1], [1, 2]]
    made = sorted(world.query(Mass).entities(), key=lambda each: world.get(each, Mass).value)
    assert [world.get(each, Path).tolist() for each in made] == [
        *([[1, 2]], [[1, 2]], [[1, 2], [9, 5]], [[1, 1]], SQUARE.items.tolist()),
    ]
    assert [each.tolist() for each in world.get([full, *made[-2:]], Trail)] == [[4], [1, 2], []]


@both_ways
def test_a_lookup_reads_any_buffer_and_one_at_a_time_writes_it(compiled):
    @ecs.processor(compiled=compiled, parallel=False)
    def enlist(link: Link, mass: Mass, trails: Write[Lookup[Trail]]):
        if trails.has(link.target):
            trails[link.target].append(mass.value)
            trails[link.target][0] += 100

    @ecs.processor(compiled=compiled)
    def tally(link: Link, order: Write[Order], trails: Lookup[Trail]):
        order.value = trails[link.target].total()

    @ecs.processor(compiled=False, changed=[Trail])
    def notice(entity: Entity):
        seen.append(entity)

    world, seen = ecs.World(max_rows=1), []
    boss, idler = world.spawn(2, Trail)
    world.add_processors(enlist, tally, notice)
    world.step(dt=1)
    staff = world.spawn(5, Link(target=boss), Mass(np.arange(5)), Order)
    world.step(dt=1)
    assert world.get(boss, Trail).tolist() == [500, 1, 2, 3, 4]
    assert (world.get(staff, Order).value.tolist(), seen) == ([510] * 5, [boss, idler, boss])
    world.remove(boss, Trail)
    with pytest.raises(ecs.ProcessorError) as caught:
        world.step(dt=1)
    assert isinstance(caught.value.__cause__, ecs.MissingElementError)


def test_a_buffer_that_python_keeps_follows_its_entity_and_never_dangles():
    @ecs.processor(compiled=False)
    def keep(trail: Write[Trail]):
        kept.extend([trail, trail.items, iter(trail)])

    world, kept = ecs.World(), []
    entity, other = world.spawn(2, Trail(range(50)))
    world.add_processors(keep)
    world.step(dt=1)
    trail, items, loop = kept[:3]
    assert next(loop) == 0
    world.add(entity, Flag)
    world.set([entity, other], Trail.ragged([7, 8, 9], [2, 1]))
    assert (list(trail), list(loop), items.tolist()) == ([7, 8], [8], list(range(50)))
    world.destroy(entity)
    with pytest.raises(ecs.DeadEntityError):
        trail.append(1)


@both_ways
def test_an_observer_reads_a_buffer_before_it_goes(compiled):
    @ecs.observer(removed=Pack, compiled=compiled)
    def bequeath(pack: Pack, commands: Commands):
        commands.spawn(pack, Flag)

    world = ecs.World()
    world.add_processors(bequeath)
    world.destroy(world.spawn(1, Pack(Link(np.arange(20)))))
    assert world.query(Flag).read(Pack)[0].value.tolist() == list(range(20))


class Labels(ecs.Buffer[ecs.Name], inline=0):
    pass


@numba.njit
def add_half(trail):
    trail.append(trail[0] / 2)


@both_ways
@pytest.mark.filterwarnings("ignore::ecs.ProcessorWarning")
def test_a_helper_takes_a_buffer_in_a_random_order_and_in_a_clone(compiled):
    @ecs.processor(compiled=compiled, parallel=False, order="random")
    def halve(trail: Write[Trail], labels: Write[Labels]):
        add_half(trail)
        labels.append("halved")

    world = ecs.World(debug=True)
    entities = world.spawn(2, Trail.ragged([8, 0, 0, 0, 6], [4, 1]), Labels)
    world.add_processors(halve)
    twin = world.clone()
    twin.step(dt=1)
    assert [each.tolist() for each in twin.get(entities, Trail)] == [[8, 0, 0, 0, 4], [6, 3]]
    assert (twin.get(entities[0], Labels).tolist(), len(world.get(entities[0], Trail))) == (["halved"], 4)


def test_a_float_that_goes_into_integers_gets_a_warning():
    @ecs.processor
    def halve(trail: Write[Trail]):
        trail[0] /= 2
        add_half(trail)

    with pytest.warns(ecs.ProcessorWarning, match=r"Trail\.items holds integers") as caught:
        ecs.World().add_processors(halve)
    assert len({each.lineno for each in caught}) == 2


def test_a_kernel_reads_a_value_and_gives_back_a_copy():
    longer = ecs.kernel(lambda one, other: one if len(one) > len(other) else other)
    assert longer(Trail([1]), Trail(range(9))) == Trail(range(9))


def appends_to_a_reader(trail: Trail):
    trail.append(1)


def writes_into_an_item(path: Path):
    path[0].x = 1


def appends_another_type(path: Write[Path]):
    path.append(Link())


def slices(trail: Trail):
    trail[1:]


def takes_its_array(trail: Trail):
    len(trail.items)


def constructs_from_a_number(commands: Commands):
    commands.spawn(Trail(3))


def appends_to_a_constructed_one(commands: Commands):
    Trail((1,)).append(2)


def replaces_through_a_lookup(entity: Entity, trails: Write[Lookup[Trail]]):
    trails[entity] = Trail()


def takes_a_column(trails: Column[Trail]): ...
def gathers(mass: Mass, trails: Gather[Trail]): ...
def races(trail: Write[Trail], trails: Lookup[Trail]): ...
def races_through_a_lookup(mass: Mass, trails: Write[Lookup[Trail]]): ...


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (appends_to_a_reader, r"Trail is read-only here.*Write\["),
        (writes_into_an_item, "Path is read-only here"),
        (appends_another_type, "expected a"),
        (slices, "one integer"),
        (takes_its_array, "a buffer has no 'items'"),
        (constructs_from_a_number, "takes a tuple, list or array of i32"),
        (appends_to_a_constructed_one, "can only be given to a command"),
        (replaces_through_a_lookup, "clear and append"),
        (takes_a_column, r"Lookup\[Trail\]"),
        (gathers, r"Lookup\[Trail\]"),
        (races, "is a race"),
        (races_through_a_lookup, "parallel=False"),
    ],
)
def test_a_misuse_is_refused_with_its_cure(function, words):
    with pytest.raises(ecs.CompileError, match=words):
        ecs.World().add_processors(ecs.processor(function, parallel=function is not replaces_through_a_lookup))


@pytest.mark.parametrize("function", [appends_to_a_reader, writes_into_an_item])
def test_python_cannot_write_without_declaring_it_either(function):
    world = ecs.World()
    world.spawn(1, Trail, SQUARE)
    world.add_processors(ecs.processor(function, compiled=False))
    with pytest.raises(ecs.ProcessorError, match="read-only here"):
        world.step(dt=1)
