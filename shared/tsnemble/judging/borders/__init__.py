"""Which groups of rows are separate populations, from the rows' nearest neighbours alone."""
