"""A world's messages on their way: a queue for each processor that listens, and each type that it listens for."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs.elements.addresses import address_of, record_at
from ecs.elements.entity import HANDLE, as_handles
from ecs.elements.fields import ENTITY_FIELD
from ecs.elements.interplay.message import Message, as_sent, received
from ecs.elements.state import State
from ecs.execution.hooks import Run, share_code
from ecs.execution.parts import Part, Section, Table
from ecs.jit.instructions.primitives import free
from ecs.jit.kernel import inlined
from ecs.messages.dealing import deal, deal_slice
from ecs.messages.inboxes import sort_bucket
from ecs.messages.queue import MOST_MESSAGES, Queue
from ecs.messages.task_logs import TaskLogs
from ecs.storage.memory.blocks import Block, append, contents, reserve

QUEUE_BLOCKS = [name for name, field in Queue._schema_.fields.items() if field.type is Block._schema_]


class Listeners(State):
    """Those of one type of message."""

    queues: NDArray[np.int64]  # Addresses.


@inlined
def make_room(queue: Queue, size: int) -> None:
    if (queue.envelopes.size + size) // queue.envelope_bytes > MOST_MESSAGES:
        raise MemoryError("over 2,147,483,647 messages are waiting for one processor")
    reserve(queue.envelopes, size)


@inlined
def post(run: Run, listeners: Listeners, outboxes: Block, size: int) -> None:
    """Copy a sweep's envelopes to each listener. The copy into an empty queue is also the first half of its sort."""
    for address in listeners.queues:
        make_room(record_at(Queue, address), size)
    for address in listeners.queues:
        queue = record_at(Queue, address)
        waiting = queue.envelopes.size
        deal(run, queue, outboxes.address, size, queue.envelopes.address + waiting, waiting == 0)
        queue.envelopes.size = waiting + size
        if waiting:
            queue.buckets.size = 0


def envelope_dtype(fields: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype([("to", HANDLE), ("message", fields), ("sender", HANDLE)])


def _fields_of(message: Message) -> np.ndarray:
    """Without the sender of one that came from an inbox."""
    data, dtype = message._data, as_sent(type(message))._schema_.dtype
    return data if data.dtype == dtype else np.ndarray(data.shape, dtype, data.tobytes(), 0, data.strides)


def envelopes_of(entities: Any, message: Message, sender: Any) -> np.ndarray:
    """Each of the three is one value or a batch."""
    parts = {"to": as_handles(entities), "message": _fields_of(message), "sender": as_handles(sender)}
    if len({each.shape for each in parts.values()} - {()}) > 1 or any(each.ndim > 1 for each in parts.values()):
        shapes = ", ".join(str(each.shape) for each in parts.values())
        raise ValueError(f"entities, messages and senders are each one or a batch, all of one length, not {shapes}")
    envelopes = np.empty(max(each.shape for each in parts.values()) or 1, envelope_dtype(parts["message"].dtype))
    for name, values in parts.items():
        envelopes[name] = values
    return envelopes


def sorting_code() -> tuple[int, int]:
    return share_code(deal_slice), share_code(sort_bucket)


class Listener:
    """The base of the parameter that takes an inbox, by which this layer knows it."""

    host: Any
    cls: Any


class LogKeeper:
    """Likewise for those that send or deposit."""

    task_logs: TaskLogs


class Mailbox:
    """Owns a queue."""

    def __init__(self, cls: type[Message], tables: int) -> None:
        self.cls, self.dtype = cls, envelope_dtype(cls._schema_.dtype)
        self.queue = Queue(envelope_bytes=self.dtype.itemsize, tables=tables)
        weakref.finalize(self, _free, self.queue)

    def add(self, envelopes: np.ndarray) -> None:
        append(self.queue.envelopes, envelopes)
        self.queue.buckets.size = 0

    def waiting(self) -> np.ndarray:
        """In order of receiver, since the order between receivers depends on how far the sort has got."""
        envelopes = contents(self.queue.envelopes, self.dtype)
        return envelopes[np.argsort(envelopes["to"]["index"], kind="stable")]


def _free(queue: Queue) -> None:
    for name in QUEUE_BLOCKS:
        free(queue[name].address)


class Mail(Part, saved_as="messages"):
    memory_use = "messages"

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        # By listener and type. After a load, some wait for their processors to be added.
        self._mailboxes: dict[tuple[str, int], Mailbox] = {}
        self._listening: set[tuple[str, int]] = set()
        self._listeners: dict[int, Listeners] = {}
        self._task_logs: list[TaskLogs] = []
        self._dropped_earlier = 0  # By mailboxes that are gone.

    @property
    def dropped(self) -> int:
        return self._dropped_earlier + sum(each.queue.dropped for each in self._mailboxes.values())

    def listeners(self, cls: type[Message]) -> Listeners:
        return self._listeners.setdefault(cls._schema_.key, Listeners())

    def mailbox(self, listener: str, cls: type[Message]) -> Mailbox:
        if (key := (listener, cls._schema_.key)) not in self._mailboxes:
            self._mailboxes[key] = Mailbox(cls, self.context.storage.tables._address)
        return self._mailboxes[key]

    def follow_processors(self, parameters: Sequence[Any]) -> None:
        """A listener that has gone takes its unread messages with it."""
        self._task_logs = [each.task_logs for each in parameters if isinstance(each, LogKeeper)]
        listeners = [(each.host.processor.name, each.cls) for each in parameters if isinstance(each, Listener)]
        listening = {(name, cls._schema_.key): self.mailbox(name, cls) for name, cls in listeners}
        for key in self._listening - listening.keys():
            self._dropped_earlier += self._mailboxes.pop(key).queue.dropped
        self._listening = set(listening)
        for mailbox in listening.values():
            mailbox.queue.deal_code, mailbox.queue.sort_code = sorting_code()
            self.listeners(mailbox.cls)
        for kind, listeners_of in self._listeners.items():
            queues = [address_of(mailbox.queue) for key, mailbox in listening.items() if key[1] == kind]
            listeners_of.queues = np.array(queues, np.int64)

    def send(self, entities: Any, message: Message, sender: Any) -> None:
        if not isinstance(message, Message):
            raise TypeError(f"send takes a value of a subclass of ecs.Message, such as Hit(2.0), not {message!r:.60}")
        envelopes = envelopes_of(entities, message, sender)
        mailboxes = [self._mailboxes[key] for key in self._listening if key[1] == as_sent(type(message))._schema_.key]
        for mailbox in mailboxes:  # First, so that all get them or none does.
            make_room(mailbox.queue, envelopes.nbytes)
        for mailbox in mailboxes:
            mailbox.add(envelopes)

    def waiting_for(self, entity: Any) -> Iterator[tuple[str, Message]]:
        """Each listener's name with each message that it has yet to read for one entity."""
        for (listener, _), mailbox in sorted(self._mailboxes.items(), key=lambda each: each[0]):
            envelopes = contents(mailbox.queue.envelopes, mailbox.dtype)
            for envelope in envelopes[envelopes["to"] == entity]:
                stored = np.frombuffer(envelope.tobytes()[HANDLE.itemsize :], received(mailbox.cls)._schema_.dtype)
                yield listener, received(mailbox.cls)._schema_.item(stored.reshape(()))

    @property
    def nbytes(self) -> int:
        queued = sum(each.queue[name].capacity for each in self._mailboxes.values() for name in QUEUE_BLOCKS)
        return queued + sum(each.nbytes for each in self._task_logs)

    def sections(self) -> Iterator[Section]:
        if self.dropped:
            yield Section("dropped", settings={"count": self.dropped})
        for (listener, _), mailbox in self._mailboxes.items():
            if len(envelopes := mailbox.waiting()):
                tables = {name: Table(ENTITY_FIELD, envelopes[name]) for name in ("to", "sender")}
                if mailbox.cls._schema_.fields:
                    tables["message"] = Table(mailbox.cls._schema_, envelopes["message"])
                yield Section(listener, mailbox.cls, tables=tables)

    def load(self, section: Section) -> None:
        if section.cls is None:
            self._dropped_earlier = section.integer("count")
            return
        cls, receivers = section.record_class(Message), section.table("to", ENTITY_FIELD)
        section.require(len(receivers) <= MOST_MESSAGES, "has too many messages")
        envelopes = np.empty(len(receivers), envelope_dtype(cls._schema_.dtype))
        envelopes["to"], envelopes["sender"] = receivers, section.table("sender", ENTITY_FIELD, len(receivers))
        if cls._schema_.fields:
            envelopes["message"] = section.table("message", cls._schema_, len(receivers))
        self.mailbox(section.name, cls).add(envelopes)
