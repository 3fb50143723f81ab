"""Timings and accuracy beside other tools. Run `python -m benchmarks --help`."""
