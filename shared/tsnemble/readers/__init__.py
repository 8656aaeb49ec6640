"""Users’ files in, data sets out."""
