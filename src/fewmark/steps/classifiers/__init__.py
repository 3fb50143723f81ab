"""Classifiers that take the features they are given."""
