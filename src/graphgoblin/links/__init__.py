"""Links: examples with two ends, which hidden edges teach a model to score."""
