"""Threads, compilation, progress and output files: how work is run, whatever the work is."""

import os

FIRST_PROCESS = os.getpid()
"""The process that imported the package. Any other is a forked child."""
