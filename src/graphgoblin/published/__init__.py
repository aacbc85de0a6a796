"""The paper's methods and its rivals, as published: classes, on one graph."""
