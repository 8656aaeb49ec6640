"""From an instrument’s values to those that are mapped: fitted once, and applied to any rows."""
