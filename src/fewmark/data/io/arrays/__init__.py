"""Illumina's methylation arrays, from the scanner's IDAT files to beta values.

`pairs` finds the files, `idat` reads one, `manifest` says what its beads are, `noob` makes one sample's betas,
`quality` judges the array, and `grid` presents all the samples as a matrix.
"""
