"""The HTTP face of the job service."""
