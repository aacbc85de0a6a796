"""Readers of related tables, of typed or bipartite graphs, and of the columns of edges."""
