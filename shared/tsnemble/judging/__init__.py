"""From measures to verdicts: on each group, and on the ensemble as a whole."""
