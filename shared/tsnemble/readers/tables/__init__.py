"""From the cells of a text file, a sheet or a Parquet file to ids, labels and features."""
