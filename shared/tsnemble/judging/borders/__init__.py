"""Borders in a neighbour graph: how wide they are, and which of them are more than chance."""
