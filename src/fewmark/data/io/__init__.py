"""The parts behind `read_cohort`, and the readers of annotation, gene sets and networks.

`text` gives a file's lines, finds the table among them, and streams its numbers into one array. `matrices` says which
columns are values; a new file format is a new module in `matrices.formats`. `sheets` reads and matches the samples'
labels, with whose help `matrix` finds which way round the values lie.
"""
