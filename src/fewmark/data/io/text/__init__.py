"""From a file's bytes to a table's rows and numbers."""
