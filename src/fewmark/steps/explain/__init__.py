"""Explainers: they turn a final fit into tables, and never affect a score."""
