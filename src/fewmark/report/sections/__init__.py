"""Sections of the page. Each yields blocks from the saved results, and nothing where it does not apply."""
