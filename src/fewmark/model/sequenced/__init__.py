"""Methylation from sequencing: which samples rest on a few reads, and what their true beta values may be."""
