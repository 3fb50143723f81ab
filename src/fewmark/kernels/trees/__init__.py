"""The tree engine behind the forest, the tree, Boruta and MCFS.

numba's disk cache notices a change to a kernel's own file only. After editing a file here, touch the others.
"""
