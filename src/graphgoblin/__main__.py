"""The start of the `graphgoblin` command, and of `python -m graphgoblin`."""

import atexit
import gc
import os

from graphgoblin.runtime.interrupts import ending_at_ctrl_c


def main() -> None:
    # All parallel work is ours. Accelerate is beyond threadpoolctl's reach, and OpenBLAS would
    # start threads that spin while Python imports. Both read these as NumPy loads.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # Or the collector would walk every object once more.
    with ending_at_ctrl_c():  # Before the imports, which are most of a short run.
        from graphgoblin import cli

        cli.main()


if __name__ == "__main__":
    main()
