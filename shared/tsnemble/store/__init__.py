"""Runs on disk or in S3: zarr arrays, published by done markers."""
