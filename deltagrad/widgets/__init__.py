"""Notebook widgets. Each is a thin shell over state that works without a browser."""
