"""All that a prediction needs. Nothing here imports the search."""
