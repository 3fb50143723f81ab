"""Omics matrices, in each layout that they come in."""
