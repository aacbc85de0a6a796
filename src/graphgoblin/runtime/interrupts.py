"""Ctrl-C for a command. It is raised wherever Python happens to be, and may be mangled there."""

import os
import signal
import sys
import threading
from _thread import interrupt_main
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_STATUS = 128 + signal.SIGINT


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
