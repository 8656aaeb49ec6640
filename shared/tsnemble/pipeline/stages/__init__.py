"""One function for each kind of task. It gets what `tasks.py` declares, and returns an output."""
