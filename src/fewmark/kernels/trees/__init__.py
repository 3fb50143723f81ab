"""The tree engine behind the forest, the tree, Boruta and MCFS."""
