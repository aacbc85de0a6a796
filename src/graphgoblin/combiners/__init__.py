"""Combiners: from the experts' scores to one calibrated answer."""
