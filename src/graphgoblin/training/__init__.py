"""Training of the mixers, which needs torch."""
