"""A dictionary that applies changes one at a time, and a harness that holds real worlds to it."""

from collections import Counter, defaultdict
from contextlib import nullcontext

import numpy as np
import pytest

import ecs
from ecs import Entity
from ecs.relations.links import SHORT_LIST
from tests.ecs import mail_model, script
from tests.ecs.kinds import (
    KINDS,
    PLAIN_KINDS,
    RELATIONS,
    Burn,
    Chases,
    Flag,
    Link,
    Mass,
    Note,
    Pack,
    Scratch,
    Shield,
    Species,
    Stunned,
    Team,
    Walker,
    Within,
)
from tests.ecs.mail_model import Heard, MailModel, Ping
from tests.ecs.script import Script

OBSERVED = (Mass, Flag, Species, Burn, Shield, Chases, Within)
LONGEST_PACK = 9
COLUMN_BYTES = {cls: ecs.layout(cls).bytes_per_entity - 8 for cls in KINDS}


def class_of(element):
    return element if isinstance(element, type) else type(element)


def _items(array):
    return tuple(np.asarray(array).tolist())


def plain(element):
    """An element as (value, link), with None for what it lacks."""
    if isinstance(element, Pack):
        return _items(element.items), None
    return getattr(element, "value", None), getattr(element, "target", None)


DEFAULTS = {cls: plain(cls()) for cls in KINDS}


def each_of(element, count):
    """What each entity of a batch is given: (value, link), or None for a class."""
    if isinstance(element, type):
        return [None] * count
    if isinstance(element, Pack) and element._data.ndim:
        return [(_items(each), None) for each in element]
    value, link = plain(element)
    if not isinstance(value, np.ndarray):
        return [(value, link)] * count
    return list(zip(value.tolist(), [None] * count if link is None else link, strict=True))


class Model:
    """Its methods mean what those of `Commands` do, and act at once."""

    def __init__(self):
        self.entities = {}  # Handle: {class: (value, link)}.
        self.disabled = set()  # (handle, class).
        self.team_values = {}  # By the value that the group was made with.
        self.ever = [Entity()]
        self.tended = set()  # Those whose buffers may have spare room.
        self.dropped = 0
        self.gained, self.lost = set(), set()
        self.events = Counter()  # How often each rare thing has happened, so that a test can tell what it reached.
        self._ever_pointed = defaultdict(set)  # By (target, class). It only shortens the search for sources.
        # Handles are not specified, except that they are those that direct calls would give.
        self._handles = ecs.World()

    def make(self, count):
        made = list(self._handles.spawn(count))
        self.entities.update({entity: {} for entity in made})
        self.ever += made
        return made

    def spawn(self, *elements):
        (entity,) = self.make(1)
        for element in elements:
            self.add(entity, element)
        return entity

    def _reaches(self, entity, cls=None):
        reached = entity in self.entities and (cls is None or cls in self.entities[entity])
        self.dropped += not reached
        return reached

    def destroy(self, entity):
        dead = [self._bury(entity)] if self._reaches(entity) else []
        for target in dead:
            for cls in RELATIONS:
                for source in self.sources(target, cls):
                    self.events[f"lost the target of a {cls.__name__}"] += 1
                    self.events["cascaded twice"] += target != entity
                    if cls._cascades_:
                        dead.append(self._bury(source))
                    else:
                        self.remove(source, cls)

    def _bury(self, entity):
        for cls in list(self.entities[entity]):
            self.remove(entity, cls)
        del self.entities[entity]
        self._handles.destroy(entity)
        return entity

    def sources(self, target, cls):
        found = (e for e in self._ever_pointed[target, cls] if self.entities.get(e, {}).get(cls, (0, 0))[1] == target)
        found = sorted(found, key=lambda entity: entity.index)
        self.events["listed many sources"] += len(found) > SHORT_LIST
        return found

    def objection(self, cls, changes):
        """What a direct call raises that gives each entity its (value, link), or its class for None, in turn."""
        links = {}

        def target_of(entity):
            return links[entity] if entity in links else self.entities.get(entity, {}).get(cls, (0, None))[1]

        for entity, given in changes if cls in RELATIONS else ():
            above = target = given[1] if given else target_of(entity)
            if target not in self.entities:
                return ecs.DeadEntityError
            while cls is Within and above is not None:
                if above == entity:
                    self.events["refused a cycle"] += 1
                    return ValueError
                above = target_of(above)
            links[entity] = target
        return None

    def _accepts(self, entity, cls, given):
        refused = self.objection(cls, [(entity, given)]) is not None
        self.dropped += refused
        if given and cls in RELATIONS:
            self._ever_pointed[given[1], cls].add(entity)
        return not refused

    def add(self, entity, element):
        self.put(entity, class_of(element), *each_of(element, 1))

    def put(self, entity, cls, given):
        if self._reaches(entity) and self._accepts(entity, cls, given):
            has = self.entities[entity]
            if cls not in has:
                self.gained.add((entity, cls))
            has[cls] = given or has.get(cls, DEFAULTS[cls])
            self.disabled.discard((entity, cls))
            for required in cls._requires_:
                if required not in has:
                    self.put(entity, required, None)

    def set(self, entity, element):
        self.overwrite(entity, type(element), plain(element))

    def overwrite(self, entity, cls, given):
        if self._reaches(entity, cls) and self._accepts(entity, cls, given):
            self.entities[entity][cls] = given

    def remove(self, entity, cls):
        if self._reaches(entity) and self.entities[entity].pop(cls, None):
            self.lost.add((entity, cls))
            self.disabled.discard((entity, cls))

    def enable(self, entity, cls):
        if self._reaches(entity, cls):
            self.disabled.discard((entity, cls))

    def disable(self, entity, cls):
        if self._reaches(entity, cls):
            self.disabled.add((entity, cls))

    def has(self, entity, cls):
        return cls in self.entities[entity] and (entity, cls) not in self.disabled

    def value(self, entity, cls):
        value, link = self.entities[entity][cls]
        return (self.team_values.get(value, value) if cls is Team else value), link

    def matching(self, all_of, any_of, none_of):
        return [
            entity
            for entity in self.entities
            if all(self.has(entity, cls) for cls in all_of)
            and (not any_of or any(self.has(entity, cls) for cls in any_of))
            and not any(self.has(entity, cls) for cls in none_of)
        ]

    def archetype(self, entity):
        has = self.entities[entity].items()
        return frozenset((cls, value if cls in (Species, Team) else 0) for cls, value in has if not cls._sparse_)

    def tend_packs(self):
        for entity in self.matching([Walker, Pack], [], []):
            items, chasers = list(self.value(entity, Pack)[0]), self.sources(entity, Chases)
            for chaser in chasers[:3]:
                items.insert(len(items) // 2, (len(chasers) % 256, (chaser.index, chaser.serial)))
            items.append((len(items), (entity.index, entity.serial)))
            self.events["outgrew a slot"] += len(self.value(entity, Pack)[0]) <= 2 < len(items)
            self.entities[entity][Pack] = tuple(items[-1:] if len(items) > LONGEST_PACK else items), None
            self.tended.add(entity)

    def observable(self):
        return {(e, cls): value for e, has in self.entities.items() for cls, value in has.items() if cls in OBSERVED}


def _observer(event, cls, log):
    @ecs.observer(**{event: cls}, compiled=False, name=f"{event} {cls.__name__}")
    def note(entity: Entity, world: ecs.World):
        log.append((event, entity, cls, plain(world.get(entity, cls))))

    return note


class Visited(ecs.Resource):
    entities: ecs.Column[Entity]


@ecs.processor(all_of=[Mass], none_of=[Stunned], phase="pre_update")
def visit(entity: Entity, visited: ecs.PerRow[Visited]):
    visited.entities = entity


@ecs.processor(all_of=[Walker], phase="pre_update")
def tend_packs(entity: Entity, pack: ecs.Write[Pack], chasers: ecs.Related[Chases]):
    for position, chaser in enumerate(chasers.of(entity)):
        if position < 3:
            pack.insert(len(pack) // 2, Link(chasers.count(entity) % 256, chaser))
    pack.append(Link(len(pack), entity))
    for _ in range(len(pack) - 1 if len(pack) > LONGEST_PACK else 0):
        pack.pop(0)


class Harness:
    """Makes each change to the model and to the world, and after `reload` or `clone` to that copy too."""

    def __init__(self, observed=True, **layout):
        self.model, self.layout, self._log = Model(), layout, []
        self._observed = OBSERVED if observed else ()
        self._processors = [visit, tend_packs, *mail_model.PROCESSORS, *script.RECORDERS]
        self._processors += [_observer(e, cls, self._log) for e in ("added", "removed") for cls in self._observed]
        self.worlds = [ecs.World(**layout)]
        self.world.add_resource(Script)
        self.world.add_resource(Visited)
        self.world.add_resource(Heard)
        self.world.add_processors(self._processors)
        self._dropped, self._mail = 0, MailModel(self.model)

    @property
    def world(self):
        return self.worlds[-1]

    def _both(self, in_model, in_world):
        model = self.model
        before = model.observable() if self._observed else {}
        model.gained, model.lost = set(), set()
        in_model()
        after = model.observable() if self._observed else {}
        expected = Counter(("removed", *key, before[key]) for key in model.lost if key in before)
        expected += Counter(("added", *key, after[key]) for key in model.gained if key in after)
        for world in self.worlds:
            self._log.clear()
            in_world(world)
            assert Counter(self._log) == expected

    def spawn(self, count, elements):
        last = {class_of(each): each for each in sorted(elements, key=lambda each: not isinstance(each, type))}
        if any(self.model.objection(cls, [(Entity(), given) for given in each_of(last[cls], count)]) for cls in last):
            for world in self.worlds:
                with pytest.raises(ecs.DeadEntityError):
                    world.spawn(count, *elements)
            return
        made = self.model.make(count)

        def in_model():
            for element in last.values():
                for entity, given in zip(made, each_of(element, count), strict=True):
                    self.model.put(entity, class_of(element), given)

        def in_world(world):
            assert list(world.spawn(count, *elements)) == made

        self._both(in_model, in_world)

    def call(self, method, target, *element):
        """A direct call on one handle or a batch. One that has to raise must leave the model as it is."""
        model, batch = self.model, [target] if isinstance(target, Entity) else list(target)
        cls = class_of(element[0]) if element else None
        error = None
        if method != "destroy" and any(entity not in model.entities for entity in batch):
            error = ecs.DeadEntityError
        elif method in ("set", "enable", "disable") and any(cls not in model.entities[entity] for entity in batch):
            error = ecs.MissingElementError
        elif method in ("add", "set"):
            error = model.objection(cls, zip(batch, each_of(element[0], len(batch)), strict=True))

        def in_model():
            if error:
                return
            for entity, given in zip(batch, each_of(element[0] if element else Flag, len(batch)), strict=True):
                if method == "add":
                    model.put(entity, cls, given)
                elif method == "set":
                    model.overwrite(entity, cls, given)
                else:
                    getattr(model, method)(entity, *element)

        def in_world(world):
            order = world.query().entities()
            with pytest.raises(error) if error else nullcontext():
                getattr(world, method)(target if world is self.worlds[-1] else batch, *element)
            assert not error or np.array_equal(world.query().entities(), order)

        self._both(in_model, in_world)

    def send(self, targets, numbers, sender):
        for target, number in zip(targets, numbers, strict=True):
            self._mail.send(target, number, sender)
        for world in self.worlds:
            world.send(targets, Ping(np.array(numbers, int)), sender)

    def step(self, instructions):
        heard = self._mail.step(self.world.time.step, self.world.query(Link).entities())
        actors = list(self.world.query(Mass, none_of=[Stunned]).entities())
        calls = defaultdict(list)
        for each in instructions:
            calls[each.recorder, each.actor].append(each)
        order = [(script.FIRST, Entity()), (script.SECOND, Entity())]
        order += [*((script.PER_ENTITY, actor) for actor in actors), (script.IN_PYTHON, Entity())]

        def in_model():
            self.model.dropped = 0
            self.model.tend_packs()
            for key in order:
                script.play(calls.get(key, ()), self.model)
            self._dropped += self.model.dropped

        def in_world(world):
            world.add_resource(script.script_of(instructions))
            world.step(dt=1.0)
            assert list(world.resource(Visited).entities) == actors
            assert world.resource(Heard).sums.tolist() == heard

        self._both(in_model, in_world)

    def write_team(self, key, value):
        self.model.team_values[key] = value
        for world in self.worlds:
            world.shared(Team(key)).value = value

    def write_query(self, cls, terms, start):
        entities = self.world.query(cls, **terms).entities()
        element = script.element_of(cls, (start + np.arange(len(entities))) % 200, entities[::-1])
        for entity, given in zip(entities, each_of(element, len(entities)), strict=True):
            self.model.entities[entity][cls] = given
        for world in self.worlds:
            world.query(cls, **terms).write(cls, element)

    def _rows(self):
        rows = defaultdict(list)
        for entity in self.world.query().entities():
            rows[self.model.archetype(entity)].append(entity)
        return rows

    def sort(self, cls):
        expected = self._rows()
        for rows in expected.values():
            rows.sort(key=lambda entity: self.model.entities[entity].get(cls, (0,))[0])
        for world in self.worlds:
            world.sort(cls)
        assert self._rows() == expected

    def compact(self):
        for world in self.worlds:
            world.compact()
        chunks = Counter(self.model.archetype(chunk[Entity][0]) for chunk in self.world.query().chunks())
        for archetype, rows in self._rows().items():
            capacity = ecs.layout(*(cls for cls, _ in archetype), **self.layout).capacity
            assert chunks[archetype] == -(-len(rows) // capacity)

    def reload(self, path):
        """From here on a loaded world runs beside the one that was never saved."""
        self.world.save(path)
        self.worlds[1:] = [ecs.World.load(path, elements=[*PLAIN_KINDS, Script, Visited, Heard, Ping])]
        self.world.add_processors(self._processors)

    def clone(self):
        self.worlds[1:] = [self.world.clone()]

    def check_query(self, all_of=(), any_of=(), none_of=()):
        query = self.world.query(*all_of, any_of=any_of, none_of=none_of)
        entities = list(query.entities())
        assert query.count() == len(entities)
        assert Counter(entities) == Counter(self.model.matching(all_of, any_of, none_of))
        assert [entity for chunk in query.chunks() for entity in chunk[Entity][chunk.mask]] == entities
        for cls in set(all_of) - {Scratch}:
            assert each_of(query.read(cls), len(entities)) == [self.model.value(e, cls) for e in entities]

    def check(self, kinds):
        model, world = self.model, self.world
        assert (len(world), world.dropped) == (len(model.entities), self._dropped + self._mail.dropped)
        assert world.is_valid(model.ever).tolist() == [entity in model.entities for entity in model.ever]
        for cls in kinds:
            assert world.has(list(model.entities), cls).tolist() == [model.has(e, cls) for e in model.entities]
            owners = [entity for entity, has in model.entities.items() if cls in has]
            if cls is not Scratch:  # Its value belongs to the chunk, which the model does not know.
                assert each_of(world.get(owners, cls), len(owners)) == [model.value(e, cls) for e in owners]
        for cls in set(kinds) & set(RELATIONS):
            for target in list(model.entities)[:: 1 + len(model.entities) // 500]:
                assert list(world.related(target, cls)) == model.sources(target, cls)
        self._check_chunks()
        if len(self.worlds) > 1:
            assert np.array_equal(self.worlds[0].query().entities(), world.query().entities())
            assert self.worlds[0].digest() == world.digest()

    def _check_chunks(self):
        model, chunks = self.model, [list(chunk[Entity]) for chunk in self.world.query().chunks()]
        assert Counter(entity for chunk in chunks for entity in chunk) == Counter(list(model.entities))
        assert all(len({model.archetype(entity) for entity in chunk}) == 1 for chunk in chunks)
        memory = self.world.memory()
        assert memory.fragments == sum(COLUMN_BYTES[cls] for has in model.entities.values() for cls in has)
        assert memory.handles == 8 * len(model.entities)
        assert memory.chunks == len(chunks) * self.layout["chunk_bytes"]
        # Commands and direct calls take exactly the room that they need. A processor doubles it.
        lengths = [len(has[Pack][0]) for has in model.entities.values() if Pack in has]
        spare = memory.buffers - sum(9 * length for length in lengths if length > 2)
        assert 0 <= spare <= 9 * 2 * (LONGEST_PACK + 3) * sum(Pack in model.entities.get(e, ()) for e in model.tended)
        assert min(memory.parts.values()) >= 0


WRITABLE = (Mass, Link, Burn, Shield, Note, Pack)
LAYOUTS = {
    "default": {"chunk_bytes": 131_072},
    "unity": {"chunk_bytes": 16_384, "max_rows": 128},
    "tiny": {"chunk_bytes": 1024, "max_rows": 3},
}
