"""Learners: from rows and labels to a head, with held-out scores."""
