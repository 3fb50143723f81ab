"""The parts behind `read_cohort`, `knowledge` and `read_network`.

`files` gives lines, `tables` finds the table among them, `layouts` says which of its columns are values,
and `numbers` streams those into one array. A new file format is a new entry in `layouts`.
"""
