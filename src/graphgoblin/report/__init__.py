"""What a run found, for people: as tables, a summary and a page."""
