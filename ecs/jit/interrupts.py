"""Holding Ctrl-C until the world is whole."""

import _signal  # type: ignore[import-not-found]  # `signal` wraps this in enums, which cost more than a small step.
import threading
from types import FrameType
from typing import Any, ClassVar


class HeldInterrupt:
    """A block that the first Ctrl-C waits for. With `impatient`, a second one gets through at once."""

    _innermost: ClassVar["HeldInterrupt | None"] = None

    def __init__(self, impatient: bool = False) -> None:
        self._impatient, self.is_pending = impatient, False
        self._handler: Any = None
        self._outer: HeldInterrupt | None = None

    def __enter__(self) -> "HeldInterrupt":
        self._on_main_thread = threading.get_ident() == threading.main_thread().ident
        if self._on_main_thread:
            self._outer = HeldInterrupt._innermost
            if self._outer is None and callable(handler := _signal.getsignal(_signal.SIGINT)):
                self._handler = handler
                _signal.signal(_signal.SIGINT, self._hold)
            HeldInterrupt._innermost = self
        return self

    def _hold(self, number: int, frame: FrameType | None) -> None:
        if self.is_pending and (HeldInterrupt._innermost or self)._impatient:
            self.deliver()
        else:
            self.is_pending = True

    def deliver(self) -> None:
        """Pass a held Ctrl-C to the handler that it was meant for, which usually raises."""
        if self.is_pending and self._handler:
            self.is_pending = False
            self._handler(_signal.SIGINT, None)

    def __exit__(self, *exception: object) -> None:
        if self._on_main_thread:
            HeldInterrupt._innermost = self._outer
        if self._handler:
            _signal.signal(_signal.SIGINT, self._handler)
            self.deliver()
