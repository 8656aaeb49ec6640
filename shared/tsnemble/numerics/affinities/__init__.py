"""From neighbours to the affinities p_ij."""
