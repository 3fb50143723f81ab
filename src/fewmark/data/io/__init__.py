"""The parts behind `read_cohort`, and the readers of annotation, gene sets and networks.

`text` gives a file's lines, finds the table among them, and streams its numbers into one array. `matrices` says which
columns are values and which way round they lie; a new file format is a new module in `matrices.formats`. `sheets`
joins the samples to their labels.
"""
