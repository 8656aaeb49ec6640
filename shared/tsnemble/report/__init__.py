"""Arrays in, figures and HTML out."""
