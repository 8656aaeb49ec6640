"""The report as a web page: its templates, its scripts, and the numbers that they draw."""
