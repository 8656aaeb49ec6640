"""The two halves of the cost's gradient."""
