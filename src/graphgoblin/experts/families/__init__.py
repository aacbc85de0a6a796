"""Each module offers `families(workspace)`: those of its kind that apply to the task."""
