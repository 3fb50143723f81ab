"""Cohorts, and the files that they are read from and results are written to."""
