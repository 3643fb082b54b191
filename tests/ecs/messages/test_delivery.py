"""Who reads which message, and when."""

import numba
import numpy as np
import pytest

import ecs
from ecs import Column, Commands, Entity, Inbox, Send, Write, i64
from ecs.messages import mail
from tests.ecs.kinds import Awake, Burn, Flag, Mass, Stunned


class Note(ecs.Message):
    number: i64 = 0


class Voice(ecs.Fragment):
    to: Entity = Entity()
    number: i64 = 0
    thread: i64 = 0


class Turns(ecs.Resource):
    taken: i64 = 0


class Ear(ecs.Fragment):
    count: i64 = 0
    hashed: i64 = 0  # Of every number and sender, in order.


@ecs.processor
def speak(voice: Write[Voice], notes: Send[Note]):
    if voice.number < 0:
        notes.to(voice.to, Note(-1))
        raise ValueError("hoarse")
    for repeat in range(voice.number % 3):
        notes.to(voice.to, Note(voice.number + repeat))


@ecs.processor
def hear(ear: Write[Ear], notes: Inbox[Note]):
    if ear.count < 0:
        raise ValueError("deaf")
    ear.count += len(notes)
    for note in notes:
        ear.hashed = (ear.hashed * 31 + note.number + 7 * note.sender.index) % 1_000_003


def in_python(processor, **options):
    return ecs.processor(processor.function, compiled=False, **options)


def heard(world, ears, steps):
    """What `speak` and `hear` should leave, one message at a time, and how many should be dropped."""
    voices, speakers = world.query(Voice).read(Voice), world.query(Voice).entities()
    rows = list(zip(voices.to.tolist(), voices.number.tolist(), speakers.index.tolist(), strict=True))
    state, dropped = dict.fromkeys(ears.tolist(), (0, 0)), 0
    for to, number, sender in rows * steps:
        for repeat in range(number % 3):
            if to in state:
                state[to] = state[to][0] + 1, (state[to][1] * 31 + number + repeat + 7 * sender) % 1_000_003
            else:
                dropped += 1
    return list(state.values()), dropped


def crowd(speakers, listeners, aim="even", **settings):
    """A tenth of the listeners are dead, with their slots in use again, and some handles were never alive."""
    rng, world = np.random.default_rng(speakers), ecs.World(**settings)
    ears = world.spawn(listeners, Ear)
    chosen = {"even": ears, "few": ears[:3], "spread out": ears[::51]}[aim]
    targets = chosen[rng.integers(len(chosen), size=speakers)]
    targets[::97], targets[1::89] = Entity(), Entity(2**32 - 1, 5)
    world.destroy(ears[1::10])
    world.spawn(listeners // 20, Ear)
    world.spawn(speakers, Voice(targets, rng.integers(1000, size=speakers)))
    return world, world.query(Ear).entities()


@pytest.mark.parametrize("every", [1, 2])
@pytest.mark.parametrize(
    ("speakers", "listeners", "aim"),
    [
        (0, 5, "even"),
        (300, 40, "even"),
        (20, 9000, "even"),
        (70_000, 30_000, "even"),
        (40_000, 500, "few"),
        (20_000, 200_000, "spread out"),
    ],
)
def test_inboxes_agree_with_delivering_one_message_at_a_time(speakers, listeners, aim, every):
    world, ears = crowd(speakers, listeners, aim, max_rows=1000)
    expected = heard(world, ears, steps=3)
    world.add_processors(speak, ecs.processor(hear.function, every=every))
    world.step(dt=1, steps=3)
    assert (np.asarray(world.get(ears, Ear)).tolist(), world.dropped) == expected


@pytest.mark.parametrize("python", [(True, True), (True, False), (False, True)])
def test_python_processors_send_and_read_alike(python):
    world, ears = crowd(100, 20, max_rows=8)
    expected = heard(world, ears, steps=2)
    world.add_processors(in_python(each) if flag else each for each, flag in zip((speak, hear), python, strict=True))
    world.step(dt=1, steps=2)
    assert (np.asarray(world.get(ears, Ear)).tolist(), world.dropped) == expected


def test_a_thousand_senders_on_two_threads_write_to_one_inbox_in_one_order(two_threads):
    @ecs.processor
    def sign_and_speak(voice: Write[Voice], notes: Send[Note]):
        voice.thread = numba.get_thread_id()
        for repeat in range(voice.number % 3):
            notes.to(voice.to, Note(voice.number + repeat))

    world = ecs.World(max_rows=64, threads=two_threads)
    ears = world.spawn(1, Ear)
    world.spawn(40_000, Voice(ears[0], np.arange(40_000)))
    world.add_processors(sign_and_speak, hear)
    threads = set()
    for _ in range(3):
        world.step(dt=1)
        threads.update(world.query(Voice).read(Voice).thread.tolist())
    assert threads == {0, 1}
    assert np.asarray(world.get(ears, Ear)).tolist() == heard(world, ears, steps=3)[0]


def test_two_threads_sort_many_messages_into_the_inboxes_that_one_would(two_threads, watch_threads):
    dealers, sorters = watch_threads(mail, "deal_slice"), watch_threads(mail, "sort_bucket")
    world, ears = crowd(70_000, 20_000, threads=two_threads)
    world.add_processors(speak, hear)
    world.step(dt=1, steps=2)
    assert dealers() == sorters() == {0, 1}
    assert (np.asarray(world.get(ears, Ear)).tolist(), world.dropped) == heard(world, ears, steps=2)


def test_a_debug_world_and_one_out_of_index_order_read_alike():
    world, ears = crowd(30_000, 140_000, debug=True)
    expected = heard(world, ears, steps=2)
    world.add(ears, Mass(np.random.default_rng(0).integers(256, size=len(ears))))
    world.sort(Mass)
    world.add_processors(speak, hear)
    world.step(dt=1, steps=2)
    assert (np.asarray(world.get(ears, Ear)).tolist(), world.dropped) == expected


@pytest.mark.parametrize("compiled", [True, False])
def test_in_a_random_order_messages_go_in_the_order_of_the_turns(compiled):
    @ecs.processor(parallel=False, order="random", compiled=compiled)
    def take_turn(voice: Write[Voice], turns: Write[Turns], notes: Send[Note], own: Inbox[Note]):
        notes.to(voice.to, Note(turns.taken))
        voice.number, voice.thread, turns.taken = turns.taken, voice.thread + len(own), turns.taken + 1

    world = ecs.World(max_rows=4)
    voices = world.spawn(30, Voice)
    world.add(voices[0], Mass)
    world.set(voices, Voice(voices[0]))
    world.add_resource(Turns)
    world.add_processors(take_turn, reader(log := []))
    world.step(dt=1, steps=3)
    assert [number for *_, number in log] == list(range(90))
    assert world.get(voices, Voice).thread.tolist() == [60] + [0] * 29
    assert (np.diff(world.get(voices[1:], Voice).number) < 0).any()


def test_a_functions_own_prange_stays_in_order_if_it_sends(two_threads):
    @ecs.processor
    def broadcast(notes: Send[Note]):
        for i in numba.prange(3000):
            notes.to(Entity(1, 1), Note(i + 10_000 * numba.get_thread_id()))

    world, first, _ = pair(broadcast, reader(log := []), threads=two_threads)
    world.step(dt=1)
    assert log == [("read", first, i) for i in range(3000)]


def test_an_observer_sends_before_the_first_step_and_reads_when_it_fires():
    @ecs.observer(added=Voice, compiled=False)
    def greet(voice: Voice, notes: Send[Note]):
        notes.to(voice.to, Note(voice.number))

    @ecs.observer(removed=Mass, compiled=False)
    def last_words(entity: Entity, notes: Inbox[Note]):
        log.extend((entity, note.number) for note in notes)

    log = []
    world, first, second = pair(greet, last_words)
    world.spawn(3, Voice([first, second, first], [1, 2, 3]))
    world.destroy(first)
    world.destroy(second)
    assert (log, world.dropped) == ([(first, 1), (first, 3), (second, 2)], 0)


def reader(log, name="read", **options):
    @ecs.processor(compiled=False, name=name, **options)
    def read(entity: Entity, mass: Mass, notes: Inbox[Note]):
        log.extend((name, entity, note.number) for note in notes)

    return read


def pair(*processors, **settings):
    world = ecs.World(max_rows=1, **settings)
    world.add_processors(processors)
    return world, *world.spawn(2, Mass)


def test_a_receiver_before_the_sender_reads_in_the_next_step():
    world, first, _ = pair(reader(log := [], "early"), speak, reader(log, "late"))
    world.spawn(1, Voice(first, 1))
    world.step(dt=1)
    assert log == [("late", first, 1)]
    world.step(dt=1)
    assert [name for name, *_ in log] == ["late", "early", "late"]


def test_a_processor_reads_its_own_messages_in_its_next_run():
    @ecs.processor
    def pass_on(voice: Write[Voice], out: Send[Note], notes: Inbox[Note]):
        if notes:
            voice.number = notes[-1].number + notes[0].number
            out.to(voice.to, notes[0])

    world = ecs.World(max_rows=2)
    ring = world.spawn(5, Voice)
    world.set(ring, Voice(np.roll(ring, -1)))
    world.add_processors(pass_on)
    world.send(ring[0], Note(4))
    world.step(dt=1, steps=3)
    assert world.get(ring, Voice).number.tolist() == [8, 8, 8, 0, 0]


def test_chunks_whole_steps_and_observers_send_in_the_order_of_their_processors():
    @ecs.processor
    def by_chunk(voices: Column[Voice], entities: Column[Entity], notes: Send[Note]):
        notes.to(voices[0].to, Note(1))
        notes.to(voices[0].to, Note(2), sender=entities[0])

    @ecs.processor(compiled=False)
    def once(world: ecs.World, notes: Send[Note], commands: Commands):
        notes.to([first, second, first], Note([3, 4, 5]))
        notes.to(commands.spawn(Mass), Note(6))
        commands.add(speaker, Flag)

    @ecs.observer(added=Flag, compiled=False)
    def flagged(voice: Voice, notes: Send[Note]):
        notes.to(voice.to, Note(7))

    @ecs.processor(compiled=False, phase="post_update")
    def read(entity: Entity, notes: Inbox[Note]):
        log.extend((entity, note.number, note.sender) for note in notes)

    log, null = [], Entity()
    world, first, second = pair(by_chunk, once, flagged, read, strict=True)
    speaker = world.build().add(Voice(first)).commit()
    world.step(dt=1)
    assert [each[1:] for each in log if each[0] == first] == [
        (1, null),
        (2, speaker),
        (3, null),
        (5, null),
        (7, speaker),
    ]
    assert (log[-1], len(log), world.dropped) == ((second, 4, null), 6, 1)  # The placeholder's is dropped.


@pytest.mark.parametrize("skipped_by", ["changed", "signals"])
def test_messages_wait_for_an_entity_that_was_skipped(skipped_by):
    world, first, second = pair(reader(log := [], **{skipped_by: [Mass] if skipped_by == "changed" else ["wake"]}))

    def wake(entity):
        world.set(entity, Mass(2))
        world.signal(entity, "wake")
        world.step(dt=1)

    world.step(dt=1)
    doomed = world.build().add(Mass).commit()
    world.step(dt=1)
    world.send([first, second, doomed, second], Note([1, 2, 3, 4]))
    wake(first)
    world.send(second, Note(5))
    world.destroy(doomed)
    world.step(dt=1)
    assert [number for *_, number in log] == [1]
    wake(second)
    wake(second)
    assert ([number for *_, number in log], world.dropped) == ([1, 2, 4, 5], 1)


@pytest.mark.parametrize(
    ("query", "has"),
    [
        ({"all_of": [Flag]}, []),
        ({"none_of": [Stunned]}, [Stunned]),
        ({"any_of": [Burn, Awake]}, []),
        ({"all_of": [Burn]}, []),
    ],
)
def test_a_receiver_discards_what_is_sent_to_an_entity_outside_its_query(query, has):
    world = ecs.World()
    world.add_processors(reader(log := [], **query))
    outsider = world.spawn(1, Mass, *has)[0]
    world.send(outsider, Note(1))
    world.step(dt=1)
    world.remove(outsider, Stunned)
    for cls in (Flag, Burn):
        world.add(outsider, cls)
    world.send(outsider, Note(2))
    world.step(dt=1)
    assert (log, world.dropped) == ([("read", outsider, 2)], 0)


def test_each_receiver_counts_a_message_to_the_dead_and_the_slots_next_owner_gets_none():
    world, first, _ = pair(reader(log := [], "one"), reader(log, "two"))
    world.send(first, Note(1))
    world.destroy(first)
    assert world.spawn(1, Mass)[0].index == first.index
    world.step(dt=1, steps=2)
    assert (log, world.dropped) == ([], 2)
    world.remove_processors("one", "two")
    assert world.dropped == 2


def test_nothing_is_kept_for_a_receiver_that_is_not_there():
    world, first, _ = pair(speak)
    world.spawn(1, Voice(first, 1))
    world.step(dt=1)
    world.add_processors(reader(log := []))
    world.send(first, Note(2))
    world.remove_processors("read", speak)
    world.add_processors(reader(log))
    world.step(dt=1)
    assert (log, world.dropped) == ([], 0)


@pytest.mark.parametrize("sender", [speak, in_python(speak)], ids=["compiled", "python"])
def test_a_sender_that_fails_sends_nothing(sender):
    world, first, _ = pair(sender, reader(log := []))
    voices = world.spawn(2, Voice(first, [1, -1]))
    with pytest.raises(ecs.ProcessorError, match="hoarse"):
        world.step(dt=1)
    world.set(voices, Voice(first, [4, 0]))
    world.step(dt=1)
    assert log == [("read", first, 4)]


@pytest.mark.parametrize("receiver", [hear, in_python(hear)], ids=["compiled", "python"])
def test_a_receiver_that_fails_keeps_its_inbox(receiver):
    world = ecs.World(max_rows=1)
    ears = world.spawn(3, Ear([0, -1, 0]))
    world.add_processors(receiver)
    world.send([*ears, ears[2], Entity()], Note(1))
    with pytest.raises(ecs.ProcessorError, match="deaf"):
        world.step(dt=1)
    world.set(ears, Ear(0))
    world.send(ears[0], Note(2))
    world.step(dt=1, steps=2)
    assert (world.get(ears, Ear).count.tolist(), world.dropped) == ([2, 1, 2], 1)


def test_what_the_world_sends_during_a_receivers_run_is_read_in_its_next():
    @ecs.processor(compiled=False)
    def echo(entity: Entity, ear: Write[Ear], notes: Inbox[Note], world: ecs.World):
        for note in notes:
            ear.hashed = 10 * ear.hashed + note.number
            world.send(entity, Note(note.number + 1))

    world = ecs.World()
    ears = world.spawn(2, Ear)
    world.add_processors(echo)
    world.send(ears, Note([1, 5]))
    world.step(dt=1, steps=3)
    assert world.get(ears, Ear).hashed.tolist() == [123, 567]


@pytest.mark.parametrize("length", [0, 1, 8, 9, 24, 25, 47, 57, 300])
def test_messages_of_any_size_arrive_whole(length):
    fields = {"data": ecs.Array[ecs.u8, length]} if length else {}
    letter, log = type("Letter", (ecs.Message,), {"__annotations__": fields}), {}

    @ecs.processor(compiled=False)
    def read(entity: Entity, letters: Inbox[letter]):
        log[entity] = [(each.sender, each.data.tolist() if length else []) for each in letters]

    world, first, second = pair(read)
    data = np.random.default_rng(0).integers(256, size=(9000, length))
    world.send([second, first] * 4500, letter(data) if length else letter(), sender=second)
    world.step(dt=1)
    assert log == {entity: [(second, row) for row in data[at::2].tolist()] for at, entity in enumerate([second, first])}


@pytest.mark.parametrize("copy_by", ["load", "clone"])
def test_a_copy_reads_the_messages_that_were_on_their_way(copy_by, tmp_path):
    world, ears = crowd(20_000, 3000, max_rows=500)
    expected = heard(world, ears, steps=3)
    world.add_processors(hear, speak)
    world.step(dt=1, steps=2)
    if copy_by == "load":
        world.save(tmp_path / "world")
        with pytest.raises(ecs.SnapshotError, match="Note"):
            ecs.World.load(tmp_path / "world", elements=[Ear, Voice])
        copy = ecs.World.load(tmp_path / "world", elements=[Ear, Voice, Note])
        assert copy.digest() == world.digest()
        copy.add_processors(hear)
        copy.add_processors(speak)
    else:
        copy = world.clone()
    for each in (world, copy):
        each.step(dt=1, steps=2)
        assert (np.asarray(each.get(ears, Ear)).tolist(), each.dropped) == expected
    assert copy.digest() == world.digest()
    copy.send(ears[0], Note(1))
    assert copy.digest() != world.digest()


def test_memory_is_counted_and_goes_back_after_a_burst():
    world, ears = crowd(0, 10)
    assert world.memory().messages == 0
    world.add_processors(speak, hear)
    voices = world.spawn(50_000, Voice(ears[0], 2))
    world.step(dt=1)
    assert world.memory().messages > 100_000 * (24 + 24 + 16)
    world.set(voices, Voice(ears[0], 0))
    world.step(dt=1, steps=3)
    assert world.memory().messages < 1_500_000


def test_the_inspector_shows_waiting_messages():
    world, first, second = pair(reader([]))
    world.send([first, second], Note([11, 22]), sender=second)
    assert f"Note(number=11, sender={second})  [message for read]" in repr(world.inspect(first))
    assert "22" not in repr(world.inspect(first))


def test_what_a_python_processor_keeps_cannot_reach_freed_memory():
    @ecs.processor(compiled=False)
    def hoard(ear: Ear, notes: Inbox[Note], out: Send[Note]):
        kept.append((notes, out))

    world, kept = ecs.World(), []
    ear = world.spawn(1, Ear)[0]
    world.add_processors(hoard)
    for number in (1, 2):
        world.send([ear] * 10_000 ** (number - 1), Note(number))
        world.step(dt=1)
    assert [note.number for note in kept[0][0]] == [1]
    with pytest.raises(RuntimeError, match="only while its processor runs"):
        kept[0][1].to(ear, Note())


def wrong_message(voice: Voice, notes: Send[Note]):
    notes.to(voice.to, Ear())


def wrong_target(voice: Voice, notes: Send[Note]):
    notes.to(voice.number, Note())


def past_the_end(voice: Write[Voice], notes: Inbox[Note]):
    voice.number = notes[len(notes)].number


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("function", "complaint"), [(wrong_message, "Note"), (wrong_target, "Entity"), (past_the_end, "inbox")]
)
def test_misuse_in_a_processor_is_explained(function, complaint, compiled):
    world = ecs.World()
    world.spawn(1, Voice)
    with pytest.raises((ecs.CompileError, ecs.ProcessorError), match=complaint):
        world.add_processors(ecs.processor(function, compiled=compiled))
        world.step(dt=1)


def test_wrong_declarations_and_calls_are_explained():
    def by_chunk(ears: Column[Ear], notes: Inbox[Note]): ...
    def of_a_fragment(ears: Send[Ear]): ...
    def bare(ear: Ear, note: Note): ...
    def twice(ear: Ear, notes: Inbox[Note], again: Inbox[Note]): ...
    def sends_twice(ear: Ear, notes: Send[Note], again: Send[Note]): ...

    complaints = {by_chunk: "chunk", of_a_fragment: "ecs.Message", bare: "Inbox", twice: "twice", sends_twice: "twice"}
    for function, complaint in complaints.items():
        with pytest.raises((TypeError, ecs.CompileError), match=complaint):
            ecs.World().add_processors(ecs.processor(function))
    world, first, second = pair()
    with pytest.raises(TypeError, match=r"ecs\.Message"):
        world.send(first, Ear())
    with pytest.raises(ValueError, match="one length"):
        world.send([first, second], Note([1, 2, 3]))
    with pytest.raises(TypeError, match="sender already"):
        type("Bad", (ecs.Message,), {"__annotations__": {"sender": Entity}})
