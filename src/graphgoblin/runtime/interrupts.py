"""Ctrl-C and other signals. They arrive wherever Python happens to be, and may be mangled there."""

import os
import signal
import sys
import threading
from _thread import interrupt_main
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_STATUS = 128 + signal.SIGINT
_TERMINATIONS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def ending_at_ctrl_c() -> Iterator[None]:
    """After Ctrl-C the body cleans up, and the process ends with no traceback and no waiting."""
    pressed, handler, hook = False, signal.getsignal(signal.SIGINT), sys.unraisablehook

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    def swallowed(lost: Any) -> None:
        if lost.exc_type is KeyboardInterrupt:  # In a callback from C, such as the compiler's.
            threading.Timer(0.02, interrupt_main).start()
        elif not pressed:
            hook(lost)

    if handler is signal.default_int_handler:  # A shell has its background jobs ignore Ctrl-C.
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = swallowed
    try:
        yield
    finally:
        if pressed:
            os._exit(_STATUS)  # An ordinary exit would wait for the kernels that are running.
        signal.signal(signal.SIGINT, handler)
        sys.unraisablehook = hook


@contextmanager
def unwinding_at_termination() -> Iterator[None]:
    """A signal that would end the process at once lets the body clean up, and then ends it."""
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second one must not cut the cleaning short.
            raise KeyboardInterrupt

    in_main = threading.current_thread() is threading.main_thread()  # No other may set a handler.
    fatal = [each for each in _TERMINATIONS if in_main and signal.getsignal(each) == signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
