"""The examples of a forecast, which are drawn from the history."""
