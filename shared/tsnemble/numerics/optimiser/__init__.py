"""From affinities to a map."""
