"""Methylation from sequencing, in one file for each sample.

`pileups` reads files that count reads along the genome, and `sites` says where the probes lie on it. `by_probe` reads
files that already name the probes. `grid` presents all the samples as a matrix, with the depth behind each value.
"""
