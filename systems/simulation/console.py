"""What a long run owes the person who is waiting for it: a progress bar, and a clean stop."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from tqdm.auto import tqdm


def progress_bar(total: int, ending: str, shown: bool) -> Any:
    # A log file gets a line now and then, not ten a second.
    interval = 0.1 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10.0
    layout = "{percentage:3.0f}%|{bar}| {n:,}/{total:,} have " + ending + " [{elapsed}{postfix}]"
    return tqdm(total=total, bar_format=layout, mininterval=interval, miniters=0, disable=not (shown and total))


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold a Ctrl-C until the block ends, so that the world and its records stay in step. A second gets through.

    SIGTERM is held too, if the program has given it a handler.
    """
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {int(stop): handler for stop in stops if callable(handler := signal.getsignal(stop))}
    held = []

    def hold(number: int, _: object) -> None:
        held.append(number)
        signal.signal(number, handlers[number])

    for number in handlers:
        signal.signal(number, hold)
    try:
        yield
    finally:
        for number, original in handlers.items():
            signal.signal(number, original)
    if held:
        handlers[held[0]](held[0], None)
