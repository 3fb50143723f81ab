"""One module for each format that a matrix comes in."""
