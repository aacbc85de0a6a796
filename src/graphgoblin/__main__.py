"""`python -m graphgoblin`."""

from graphgoblin.cli import main

if __name__ == "__main__":
    main()
