"""Ranking candidate disease genes on a network."""
