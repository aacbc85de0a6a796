"""Readers of related tables, and of typed or bipartite graphs."""
