"""From a finished study to facts, tables and warnings."""
