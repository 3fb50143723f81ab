"""The search for a panel: every method on every training set, and the choice among them."""
