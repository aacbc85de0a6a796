"""Columns to named blocks of features."""
