"""GOBLIN's search for a basis."""
