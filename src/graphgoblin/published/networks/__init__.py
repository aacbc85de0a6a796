"""The rivals that are neural networks. Every module here imports torch."""
