"""Figures. Each function takes plain data and returns a matplotlib figure, laid out in inches."""
