"""The decorator that turns a loop into a kernel."""

import inspect
import sys
import zlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from graphgoblin.runtime.forks import hold_across_forks
from graphgoblin.runtime.progress import notify

# Reassociation lets sums vectorise, and NumPy's rule for a zero divisor lets quotients.
# NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}
_KEPT = "Compiling for this machine, which takes a few seconds. Later runs reuse the result."
_NOT_KEPT = (
    "Compiling for this machine, which takes a few seconds. "
    "To keep the result for later runs, set NUMBA_CACHE_DIR to a writable folder."
)

_notices: dict[Any, str] = {}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` at its first call, and keep the machine code on disk if possible."""
    # numba files machine code under this name, and watches only the function's own file.
    function.__qualname__ += f"_{_fingerprint(function):08x}"
    compiled = numba.njit(**_OPTIONS)(function)
    try:
        compiled._cache, _notices[compiled] = _QuickCache(function), _KEPT
    except RuntimeError:  # Neither the install nor the home folder is writable.
        _notices[compiled] = _NOT_KEPT
    return compiled


def _fingerprint(function: Callable[..., Any]) -> int:
    """A checksum of the package's modules from which the function's own module imports code."""
    package = function.__module__.partition(".")[0] + "."
    origins = {str(getattr(value, "__module__", "")) for value in function.__globals__.values()}
    ours = sorted(name for name in origins - {function.__module__} if name.startswith(package))
    return zlib.crc32("".join(inspect.getsource(sys.modules[name]) for name in ours).encode())


class _QuickCache(FunctionCache):
    """numba's own first imports its whole compiler, which takes longer than a small fit.

    Loops over plain arrays need only its allocator. Compiling still imports the rest.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _Announcer(event.Listener):
    def on_start(self, compilation: event.Event) -> None:
        if notice := _notices.get(compilation.data["dispatcher"]):
            notify(notice)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())  # Loading from the cache raises no such event.
hold_across_forks(global_compiler_lock)
