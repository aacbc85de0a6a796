"""The shipped weights, and their format."""
