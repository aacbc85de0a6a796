"""The start of the `graphgoblin` command, and of `python -m graphgoblin`."""

import os

from graphgoblin.runtime.interrupts import ending_at_ctrl_c


def main() -> None:
    # Apple's Accelerate is beyond threadpoolctl's reach, and reads this as NumPy loads.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    with ending_at_ctrl_c():  # Before the imports, which are most of a short run.
        from graphgoblin import cli

        cli.main()


if __name__ == "__main__":
    main()
