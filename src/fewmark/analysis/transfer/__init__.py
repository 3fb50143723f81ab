"""Findings about other laboratories: several studies, portable models and shifted cohorts."""
