"""Rows under a metric, and the search for the nearest."""
