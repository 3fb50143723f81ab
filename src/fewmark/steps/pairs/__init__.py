"""Classifiers on within-sample comparisons."""
