"""Threads, compilation and progress: how work is run, whatever the work is."""
