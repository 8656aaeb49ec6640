"""From many maps to one layout."""
