"""Views: features, structure or shown labels, as seen along the graph."""
