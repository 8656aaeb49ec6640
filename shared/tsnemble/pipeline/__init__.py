"""The graph of tasks that makes a run, each stage once, and the local executor."""
