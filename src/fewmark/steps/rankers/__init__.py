"""Rankers that weigh features jointly."""
