"""Sample sheets, their labels, and how they match a matrix."""
