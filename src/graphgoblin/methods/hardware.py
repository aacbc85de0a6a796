"""From the settings to where the work runs: threads, a device and a cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from graphgoblin.inference import Settings
from graphgoblin.operators.device import Device, device
from graphgoblin.runtime.extra import require
from graphgoblin.runtime.threads import thread_limit


@contextmanager
def hardware(settings: Settings) -> Iterator[None]:
    """Run the body where `settings` say."""
    with thread_limit(settings.threads), ExitStack() as undo:
        if settings.device != "cpu":
            undo.callback(device.reset, device.set(gpu(settings.device)))
        yield


def gpu(name: str) -> Device:
    require(f"The device '{name}'", "PyTorch", "torch", "torch")
    from graphgoblin.operators.torch_device import cuda

    return cuda(name)
