"""The client of a tsnemble server."""

from tsnemble.sdk.client import Client
from tsnemble.sdk.job import Job

__all__ = ["Client", "Job"]
