"""Ctrl-C and SIGTERM, held back until the study is ready for them."""

import os
import signal
import threading
from types import FrameType
from typing import Any, Self


class _Interruptible:
    active = False

    def __enter__(self) -> None:
        self.active = True

    def __exit__(self, *_: object) -> None:
        self.active = False


class Signals:
    """Notes the first signal in `caught`, and interrupts only the code under `interruptible`.

    A second Ctrl-C interrupts anything. A signal that the process ignores stays ignored.
    """

    def __init__(self) -> None:
        self.caught: int | None = None
        self.interruptible = _Interruptible()
        self._before: dict[int, Any] = {}
        self._pid = os.getpid()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._before[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _handle(self, number: int, _: FrameType | None) -> None:
        if os.getpid() != self._pid:  # the simulator or an executor forked: act as without us
            self.__exit__()
            signal.raise_signal(number)
            return
        impatient = self.caught is not None and number == signal.SIGINT
        self.caught = self.caught or number
        if self.interruptible.active or impatient:
            self.interruptible.active = False
            raise KeyboardInterrupt
