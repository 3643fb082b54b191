"""Messages as plain lists, beside a sender and two receivers that a real world runs at the start of each step."""

from collections import defaultdict

import numpy as np

import ecs
from ecs import Deposit, Entity, Inbox, Send, Time, i64
from tests.ecs.kinds import Burn, Link, Mass, Shield, Stunned

SUMS = 61


class Ping(ecs.Message):
    number: i64 = 0


class Heard(ecs.Resource, reset=True):
    sums: np.ndarray = np.zeros(SUMS, np.int64)  # Of what tells apart inboxes, their owners and their orders.


@ecs.processor(phase="pre_update")
def ping(link: Link, pings: Send[Ping]):
    pings.to(link.target, Ping(link.value))


def listen(entity: Entity, pings: Inbox[Ping], heard: Deposit[Heard]):
    for position, each in enumerate(pings):
        heard.sums.add(entity.index % SUMS, (position + entity.serial) * (1 + each.number + 256 * each.sender.index))


def on_most_steps(time: Time):
    return time.step % 3 != 1


PROCESSORS = [
    ecs.processor(listen, name="early", phase="pre_update", all_of=[Mass], none_of=[Stunned], every=2),
    ping,
    ecs.processor(listen, name="late", phase="pre_update", any_of=[Burn, Shield], chunk_filter=on_most_steps),
]


class MailModel:
    def __init__(self, model):
        self._model, self._queues = model, {"early": [], "late": []}
        self.dropped = 0

    def send(self, target, number, sender):
        for queue in self._queues.values():
            queue.append((target, number, sender))

    def step(self, step, senders):
        """Gives the sums that the step should leave."""
        sums = [0] * SUMS
        if step % 2 == 0:
            self._receive("early", ([Mass], [], [Stunned]), sums, is_skipped=False)
        for sender in senders:
            number, target = self._model.value(sender, Link)
            self.send(target, number, sender)
        self._receive("late", ([], [Burn, Shield], []), sums, is_skipped=step % 3 == 1)
        return sums

    def _receive(self, name, query, sums, is_skipped):
        queue, matches, positions = self._queues[name], set(self._model.matching(*query)), defaultdict(int)
        dead = [target for target, *_ in queue if target not in self._model.entities]
        self.dropped += len(dead)
        self._model.events["mailed the dead"] += sum(target.is_set for target in dead)
        queue[:] = [each for each in queue if each[0] in matches]
        self._model.events["kept a message" if is_skipped else "read a message"] += len(queue)
        if not is_skipped:
            for target, number, sender in queue:
                sums[target.index % SUMS] += (positions[target] + target.serial) * (1 + number + 256 * sender.index)
                positions[target] += 1
            queue.clear()
