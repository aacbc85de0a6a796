"""Columns to named blocks of features.

Each encoder is fitted once, is plain data, and gives any later column the same features.
"""

from graphgoblin.encoders.columns import ColumnEncoder, Encoded, fit_column, fit_matrix
from graphgoblin.encoders.embedding import Embedder

__all__ = ["ColumnEncoder", "Embedder", "Encoded", "fit_column", "fit_matrix"]
