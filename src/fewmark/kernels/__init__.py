"""Compiled and vectorised routines that take arrays and return arrays."""
