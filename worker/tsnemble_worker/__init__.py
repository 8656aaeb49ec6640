"""The Celery face of the job service."""
