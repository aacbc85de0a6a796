"""Jobs laid out as a user would bring them, run through the public API beside boosted trees."""
