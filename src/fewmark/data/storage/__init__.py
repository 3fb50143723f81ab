"""Where a matrix is kept: in memory if it fits, and otherwise in a file."""
