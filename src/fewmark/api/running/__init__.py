"""What the commands do around their own work: checking the input, and running."""
