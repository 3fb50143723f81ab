"""Steps on the tree engine."""
